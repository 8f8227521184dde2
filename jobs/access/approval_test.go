package access

import "testing"

func TestOnePersonCannotApproveUnderASecondName(t *testing.T) {
	for _, tt := range []struct {
		a, b string
		same bool
	}{
		{"alice", "Alice", true},
		{"alice", "alice@example.com", true},
		{"alice@example.org", "alice@example.com", false},
		{"alice", "alicia", false},
	} {
		if samePerson(tt.a, tt.b) != tt.same || samePerson(tt.b, tt.a) != tt.same {
			t.Errorf("are %s and %s one person? Want %v", tt.a, tt.b, tt.same)
		}
	}
}
