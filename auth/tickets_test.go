package auth

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestSpentTicketsAreForgottenOnlyOnceTheyHaveExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spent := newSpentTickets()
		spend := func(given ticket) bool {
			first, _ := spent.spend(t.Context(), given)
			return first
		}
		oldest := ticket{ID: "oldest", Expires: time.Now().Add(ticketLifetime)}
		spend(oldest)
		for i := range 1000 {
			spend(ticket{ID: strconv.Itoa(i), Expires: oldest.Expires})
		}
		if spend(oldest) {
			t.Error("other tickets made a spent one good again")
		}
		time.Sleep(ticketLifetime)
		if spend(oldest) || spent.expiries.Len() != 0 {
			t.Errorf("an expired ticket was taken, or %d are still kept", spent.expiries.Len())
		}
	})
}
