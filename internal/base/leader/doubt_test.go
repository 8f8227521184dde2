package leader_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"saltgate/internal/base/leader"
)

// scriptedLink gives these answers in turn. AtMostOnce they are used up, its gateway leads.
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
			work := leader.Idempotent(&scriptedLink{answers: c.answers}, "op", func(context.Context, int) (int, error) { return 0, refused })
			if _, err := work(t.Context(), 1); !errors.Is(err, c.want) || errors.Is(err, leader.ErrUnknown) && errors.Is(err, refused) {
				t.Errorf("after %v: got %v, want %v", c.answers, err, c.want)
			}
		})
	}
}
