package reactor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/oklog/ulid/v2"

	"saltgate/internal/salt"
	"saltgate/internal/value"
	"saltgate/jobs"
)

const (
	// markKey holds, in a fired event, who fired it and the id of its reaction.
	markKey    = "saltgate"
	userPrefix = "saltgate/user/"
	maxTag     = 255
	// maxDataBytes keeps an event below Salt's default max_event_size.
	maxDataBytes = 1000 << 10
	// echoWait is how long a reply waits for the event to come back on the bus.
	echoWait = 2 * time.Second
)

// User is a viewer who may fire events. [auth.Principal] documents the methods.
type User interface {
	jobs.Viewer
	MayFire(tag string) bool
}

// reserved reports whether Salt or Saltgate gives the tag a meaning. Events under these
// could pass for returns, keys, traces or the companion's reports.
func reserved(tag string) bool {
	first, _, _ := strings.Cut(tag, "/")
	// Salt's older tags have no salt/ before them. Its clients match them, and bare jids, as prefixes.
	old := []string{"new_job", "minion_start", "syndic_start", "minion_ping", "_salt_error", "_minion_mine", "fire_master"}
	return slices.Contains([]string{"salt", "syndic", "auth", "key"}, first) || slices.Contains(old, first) ||
		first == "saltgate" && !strings.HasPrefix(tag, userPrefix) || strings.Contains(tag, manageTag) ||
		salt.ParseTag(tag[:min(len(tag), 20)]) != salt.Tag{}
}

// Check says why a user may not fire an event, with a [jobs.InvalidError] or [jobs.ErrForbidden].
func Check(user User, tag string, data value.Map) error {
	invalid := &jobs.InvalidError{}
	fault := func(pointer, detail string) {
		invalid.Fields = append(invalid.Fields, jobs.FieldError{Pointer: pointer, Detail: detail})
	}
	if tag == "" || len(tag) > maxTag || strings.ContainsFunc(tag, func(r rune) bool { return !unicode.IsPrint(r) }) {
		fault("/tag", "tag must be 1 to 255 bytes of printable text, such as saltgate/user/deploy.")
	}
	for _, entry := range data {
		text, _ := entry.Value.(string)
		if entry.Key == "user" || entry.Key == markKey || strings.HasPrefix(entry.Key, "_") || entry.Key == "cmd" && strings.HasPrefix(text, "_") {
			fault("/data/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(entry.Key),
				fmt.Sprintf("%.40q says who sent an event or when, so only Saltgate and Salt set it. Rename it, or nest it in an object.", entry.Key))
		}
	}
	if packed, err := value.EncodeMsgpack(data); err != nil {
		fault("/data", "Salt cannot carry a value in data. Send an integer beyond 64 bits as a string.")
	} else if len(packed) > maxDataBytes {
		fault("/data", "data must be smaller than 1000 KiB.")
	}
	switch {
	case invalid.Fields != nil:
		return invalid
	case reserved(tag):
		return fmt.Errorf("%w: this tag is Salt's or Saltgate's own, and nobody may fire it; use one under %s", jobs.ErrForbidden, userPrefix)
	case !user.MayFire(tag):
		return fmt.Errorf("%w: firing this tag needs a prefix of it under events.grants, or full rights and a tag under %s", jobs.ErrForbidden, userPrefix)
	}
	return nil
}

// NewID returns an id for a reaction.
func NewID() string { return "re_" + ulid.Make().String() }

// Fire stores a reaction, puts its event on the bus, and returns the reaction. After an
// error there is neither.
func (s *Service) Fire(ctx context.Context, user User, tag string, data value.Map) (*Reaction, error) {
	return s.FireAs(ctx, NewID(), user, tag, data)
}

// FireAs is [Service.Fire] with an id from [NewID]. A caller who has stored the id can tell after
// a crash whether the event may be out: it is not unless the reaction exists.
func (s *Service) FireAs(ctx context.Context, id string, user User, tag string, data value.Map) (*Reaction, error) {
	if err := Check(user, tag, data); err != nil {
		return nil, err
	}
	r := newRecord(tag, s.current.Load(), time.Now())
	r.ID, r.Owner, r.User, r.Eauth, r.Revision = id, user.ID(), user.Name(), user.Eauth(), 1
	r.judge(r.CreatedAt)
	if err := s.Store.SaveReactions(ctx, []Record{*r}); err != nil {
		return nil, fmt.Errorf("%w: %w", jobs.ErrStorage, err)
	}
	name := user.Name()
	if name == reactorUser { // whose events the reactor would skip
		name = user.ID()
	}
	data = data.With("user", name).With(markKey, value.MapOf("reaction", r.ID, "user", user.Name(), "eauth", user.Eauth()))
	if err := s.Master.Fire(ctx, tag, data); err != nil {
		if err := s.Store.DeleteReaction(ctx, r.ID); err != nil {
			s.Log.Error("cannot delete the reaction of an event that was not fired", "reaction", r.ID, "error", err)
		}
		return nil, err
	}
	// The loop must know of it also if the event never comes back. If it has stopped, the next run will.
	select {
	case s.inbox <- func(t *tracker) {
		if stored := t.find(r.ID); stored != nil {
			t.remember(stored)
		}
	}:
	case <-s.stopped:
	}
	echo, cancel := context.WithTimeout(ctx, echoWait)
	defer cancel()
	_ = s.await(echo, r.ID, func(r *Record) bool { return r.Cause != "" }) // the reaction says if it was not heard
	if reaction, err := s.Get(ctx, user, r.ID); err == nil {
		return reaction, nil
	}
	r.Steps, r.Jobs = []Step{}, []jobs.Job{}
	return &r.Reaction, nil // The event is out, so this is no time for an error.
}
