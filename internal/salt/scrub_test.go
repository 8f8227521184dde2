package salt

import (
	"regexp"
	"strings"
	"testing"

	"saltgate/internal/base/value"
)

func TestScrub(t *testing.T) {
	token := strings.Repeat("5a", 32)
	// In each case, what is written <so> must come out masked, and all else unchanged.
	for _, c := range []struct{ name, tag, data string }{
		{"a refused load", "salt/job/error", `{"key":"<k>","kwargs":{"username":"u","password":"<p>","token":"<t>"},"user":"u"}`},
		{"a load inside a result", "salt/run/1/ret", `{"return":[{"fun":"a.b","tgt":"*","kwargs":{"token":"<t>"}},{"cmd":"wheel","key":"<k>"}]}`},
		{"a token's record", "x", `{"data":{"eauth":"pam","name":"u","token":"<t>"}}`},
		{"a reactor's management", "salt/run/1/salt/reactors/manage/add", `{"event":"e","key":"<k>"}`},
		{"a minion's proofs", "salt/job/1/ret/w", `{"cmd":"_return","id":"w","tok":"<t>","sig":"<s>","return":{"sig":1,"key":2}}`},
		{"the master's key anywhere", "x", `{"a":["is <` + testKey + `>."],"<` + testKey + `>":1}`},
		{"a known token anywhere", "x", `{"a":"tokens/<` + token + `>.p <` + token + `>","sum":"` + strings.Repeat("6b", 32) + `"}`},
		{"making a token", "salt/run/1/ret", `{"fun":"runner.auth.mk_token","fun_args":["<p>"],"return":"<t>","success":true}`},
		{"deleting a token", "salt/run/1/new", `{"fun":"runner.auth.del_token","fun_args":["<t>"]}`},
		{"listing tokens", "salt/run/1/ret", `{"fun":"runner.cache.list","fun_args":["<bank=tokens>"],"return":["<t>"]}`},
		{"but not another bank", "salt/run/1/ret", `{"fun":"runner.cache.list","fun_args":["grains"],"return":["web1"]}`},
		{"a token function by way of another", "salt/job/1/new", `{"fun":"saltutil.runner","arg":["<auth.del_token>"]}`},
		{"an orchestration's step", "salt/run/1/args", `{"type":"runner","name":"auth.del_token","args":"<t>"}`},
		{"a config dump", "salt/wheel/1/ret", `{"fun":"wheel.config.values","fun_args":[],"return":"<c>"}`},
		{"one from the job cache", "salt/run/1/ret", `{"return":{"Function":"wheel.config.values","Result":{"m":{"return":"<c>"}}}}`},
		{"but no ordinary job", "salt/job/1/new", `{"fun":"grains.get","tgt":"*","arg":[{"key":"os","__kwarg__":true}]}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			data, err := value.ParseJSON([]byte(strings.NewReplacer("<", "", ">", "").Replace(c.data)), 10)
			if err != nil {
				t.Fatal(err)
			}
			s := newSecrets()
			s.rememberKey(testKey)
			s.rememberKey("the key after a restart")
			s.addToken(token)
			got := s.maskEvent(Event{Tag: c.tag, Data: data.(value.Map)})
			wantJSON(t, got.Data, regexp.MustCompile("<.*?>").ReplaceAllString(c.data, Masked))
		})
	}
}

func TestAShortTokenIsMaskedAtEveryPlace(t *testing.T) {
	token := strings.Repeat("5a", minTokenLength/2)
	known := newSecrets()
	known.addToken(token)
	for length := range 3 * minTokenLength {
		before := strings.Repeat("a-x", length)[:length] + " "
		if got := known.maskText(before + token); got != before+Masked {
			t.Errorf("after %d bytes: %q", len(before), got)
		}
	}
}
