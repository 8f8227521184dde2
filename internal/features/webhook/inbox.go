package webhook

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/internal/features/audit"
	"saltgate/internal/features/reactor"
	"saltgate/jobs"
)

const (
	inboxPoll = time.Second
	// maxQueued bounds the disk that the inbox takes, at up to 1000 KiB for each request.
	maxQueued = 1000
)

// ErrInboxFull means that a request could neither be fired nor kept.
var ErrInboxFull = fmt.Errorf("the master is away, and %d requests to hooks wait for it already; nothing was fired", maxQueued)

// inbox keeps the requests that come while the master is away, and fires them when it is back, oldest
// first. GitHub and GitLab do not send a refused request again. Only the leader uses it.
type inbox struct {
	*Service
	master masterWatch
	// hasNews spares the store a look each second while nothing waits.
	hasNews atomic.Bool
}

// queuedEvent is what is sealed of a request that waits.
type queuedEvent struct {
	receipt Receipt
	data    value.Map
	// reaction is chosen beforehand, so that after a crash it shows whether the event is out.
	reaction string
}

func inboxLabel(key string) string { return "hook inbox " + key }

// seal gives a MessagePack map, whose keys must not change.
func (b *inbox) seal(key string, e queuedEvent) ([]byte, error) {
	plain, err := value.EncodeMsgpack(value.MapOf("tag", e.receipt.Tag, "reaction", e.reaction, "data", e.data))
	if err != nil {
		return nil, err
	}
	return b.Key.Seal(plain, inboxLabel(key)), nil
}

func (b *inbox) unseal(stored *QueuedRequest) (queuedEvent, error) {
	plain, err := b.Key.Unseal(stored.Sealed, inboxLabel(stored.Key))
	if err != nil {
		return queuedEvent{}, err
	}
	decoded, err := value.DecodeMsgpack(plain)
	fields, _ := decoded.(value.Map)
	data := fields.Map("data")
	receipt := Receipt{
		Hook: data.Str("hook"), Event: data.Str("event"), Delivery: data.Str("delivery"), Tag: fields.Str("tag"), ReceivedAt: stored.ReceivedAt,
	}
	return queuedEvent{receipt: receipt, data: data, reaction: fields.Str("reaction")}, err
}

func (b *inbox) size(ctx context.Context) (size int, err error) {
	err = b.Store.ReadWebhooks(ctx, func(tx Tx) (err error) {
		size, err = tx.InboxSize()
		return err
	})
	return size, err
}

// mustWait reports whether a new request is for the inbox. It must not overtake those that are there.
func (b *inbox) mustWait(ctx context.Context) (bool, error) {
	if !b.master.isSettled() {
		return true, nil
	}
	size, err := b.size(ctx)
	return size > 0, err
}

// add stores a claimed request that was not fired, and returns its receipt.
func (b *inbox) add(ctx context.Context, key string, r Receipt, data value.Map) (Receipt, error) {
	r.Outcome, r.Reaction, r.ExpiresAt = Queued, "", r.ReceivedAt.Add(b.settings.MaxWait)
	sealed, err := b.seal(key, queuedEvent{receipt: r, data: data, reaction: reactor.NewID()})
	if err != nil {
		return r, err
	}
	err = b.Store.WriteWebhooks(ctx, func(tx Tx) error {
		size, err := tx.InboxSize()
		if err != nil {
			return err
		}
		if size >= maxQueued {
			return ErrInboxFull
		}
		return errors.Join(tx.Enqueue(QueuedRequest{Key: key, ReceivedAt: r.ReceivedAt, Sealed: sealed}), tx.SaveReceipt(key, r))
	})
	if err != nil && !errors.Is(err, ErrInboxFull) {
		return r, fmt.Errorf("%w: %w", jobs.ErrStorage, err)
	}
	b.hasNews.Store(true)
	return r, err
}

// run watches the master, and works off the inbox, until ctx ends.
func (b *inbox) run(ctx context.Context) {
	// What an earlier run has left tells of an outage, which may have only just ended.
	if size, err := b.size(context.WithoutCancel(ctx)); size > 0 || err != nil {
		b.master.noteAway()
		b.hasNews.Store(true)
	} else if len(b.Hooks.all) == 0 {
		return
	}
	var outage retry.Outage
	for retry.Sleep(ctx, inboxPoll) {
		b.master.isSettled()
		if !b.hasNews.Swap(false) {
			continue
		}
		err := b.drain(ctx)
		if err != nil {
			b.hasNews.Store(true)
		}
		if outage.Began(err) && ctx.Err() == nil {
			b.Log.Warn("requests to hooks wait to be fired", "reason", err)
		}
	}
}

// drain returns nil once the inbox is empty.
func (b *inbox) drain(ctx context.Context) error {
	for ctx.Err() == nil {
		var oldest *QueuedRequest
		err := b.Store.ReadWebhooks(ctx, func(tx Tx) (err error) {
			oldest, err = tx.OldestQueued()
			return err
		})
		if err != nil || oldest == nil {
			return err
		}
		if err := b.dispatch(context.WithoutCancel(ctx), oldest); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// dispatch fires a request or gives it up, and takes it out of the inbox. After an error it stays there.
func (b *inbox) dispatch(ctx context.Context, stored *QueuedRequest) error {
	e, err := b.unseal(stored)
	if err != nil {
		return b.drop(ctx, stored.Key, Receipt{ReceivedAt: stored.ReceivedAt}, "the gateway's key cannot open it")
	}
	r, h := e.receipt, b.Hooks.named(e.receipt.Hook)
	if h == nil {
		return b.drop(ctx, stored.Key, r, "the config no longer has its hook")
	}
	_, err = b.Reactor.Get(ctx, h.user, e.reaction)
	switch {
	case err == nil: // an earlier try got as far as firing it
		r.Outcome, r.Reaction = Unknown, e.reaction
		return b.finish(ctx, stored.Key, r, audit.Entry{Outcome: audit.OK, Subject: r.Reaction, Detail: "queued: " + r.Tag})
	case !errors.Is(err, reactor.ErrNotFound):
		return err
	case time.Since(r.ReceivedAt) > b.settings.MaxWait:
		return b.drop(ctx, stored.Key, r, "it waited longer than webhooks.max_wait")
	case !b.master.isSettled():
		return errMasterAway
	}
	if !b.Jobs.EventNeedsApproval(r.Tag) {
		r.Reaction = e.reaction
	}
	fired, err := b.fire(ctx, h, stored.Key, r, e.data)
	if _, invalid := errors.AsType[*validation.Error](err); invalid || errors.Is(err, jobs.ErrForbidden) {
		return b.drop(ctx, stored.Key, e.receipt, err.Error())
	}
	if err != nil {
		return err
	}
	return b.finish(ctx, stored.Key, fired, audit.Entry{Outcome: audit.OK, Subject: fired.Reaction + fired.Job, Detail: "queued: " + r.Tag})
}

// drop admits the loss of a request that was answered with 202.
func (b *inbox) drop(ctx context.Context, key string, r Receipt, why string) error {
	r.Outcome = Dropped
	detail := fmt.Sprintf("%s, delivery %s, was never fired: %s", r.Tag, r.Delivery, why)
	if err := b.finish(ctx, key, r, audit.Entry{Outcome: audit.Failed, Code: Dropped, Detail: detail}); err != nil {
		return err
	}
	b.metrics.dropped.Inc()
	b.Log.Error("a request to a hook was never fired; have its sender deliver it again", "hook", r.Hook, "delivery", r.Delivery, "reason", why)
	return nil
}

func (b *inbox) finish(ctx context.Context, key string, r Receipt, entry audit.Entry) error {
	err := b.Store.WriteWebhooks(ctx, func(tx Tx) error { return errors.Join(tx.Dequeue(key), tx.SaveReceipt(key, r)) })
	if err != nil {
		return err
	}
	entry.Action = audit.EventFire
	if h := b.Hooks.named(r.Hook); h != nil {
		entry.User, entry.Credential = h.user.ID(), h.user.Credential()
	}
	b.Audit(ctx, entry)
	return nil
}
