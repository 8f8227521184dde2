package auth_test

import (
	"testing"

	"saltgate/internal/salt/target/targettest"
)

func TestMain(m *testing.M) {
	targettest.StartClock()
	m.Run()
}
