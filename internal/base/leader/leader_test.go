package leader_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"saltgate/internal/base/leader"
)

// scriptedLink gives these answers in turn. Once they are used up, its gateway is the leader.
type scriptedLink struct {
	leader.Link
	answers []error
}

func (l *scriptedLink) Here() bool { return len(l.answers) == 0 }

func (*scriptedLink) Answer(string, func(context.Context, func(any) error) (any, error)) {}

func (l *scriptedLink) Ask(context.Context, string, any, any) (err error) {
	err, l.answers = l.answers[0], l.answers[1:]
	return err
}

func TestAFailureAfterAnUnansweredTryDoesNotSayThatNothingWasDone(t *testing.T) {
	refused := errors.New("nothing was sent")
	for _, c := range []struct {
		answers []error
		want    error
	}{
		{[]error{leader.ErrNoLeader, refused}, refused},
		{[]error{leader.ErrUnknown, nil}, nil},
		{[]error{leader.ErrUnknown, leader.ErrNoLeader, refused}, leader.ErrUnknown},
		{[]error{leader.ErrUnknown}, leader.ErrUnknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			refuse := func(context.Context, int) (int, error) { return 0, refused }
			work := leader.Idempotent(&scriptedLink{answers: c.answers}, "op", refuse)
			_, err := work(t.Context(), 1)
			if !errors.Is(err, c.want) || errors.Is(err, leader.ErrUnknown) && errors.Is(err, refused) {
				t.Errorf("after %v: got %v, want %v", c.answers, err, c.want)
			}
		})
	}
}

func TestTheErrorsKeepTheTextsThatOtherVersionsSend(t *testing.T) {
	for text, err := range map[string]error{
		"no gateway that leads can be reached":  leader.ErrNoLeader,
		"the gateway that leads did not answer": leader.ErrUnknown,
	} {
		if err.Error() != text {
			t.Errorf("got %q, want %q", err, text)
		}
	}
}
