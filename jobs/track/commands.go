package track

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"saltgate/internal/salt/masterproc"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/track/open"
	"saltgate/jobs/track/stop"
	"saltgate/jobs/track/watch"
)

// Cancel records that the viewer wants a job's processes ended, if they may ask for that.
func (t *Tracker) Cancel(ctx context.Context, v jobs.Viewer, id string) error {
	runner, err := t.findRunner(ctx, id)
	if err != nil {
		return err
	}
	return t.change(id, func(job *open.Job) error {
		if err := checkCancel(v, job, runner); err != nil {
			return err
		}
		if job.Cancel == nil || job.Ended && !job.IsStopping() {
			job.RequestCancel(v.Name())
		}
		return nil
	})
}

// findRunner looks for a runner's process, which decides whether it can be stopped.
func (t *Tracker) findRunner(ctx context.Context, id string) (masterproc.Found, error) {
	var search watch.RunnerSearch
	err := t.table.Loop.Ask(ctx, func() error {
		job, err := t.table.Load(id)
		if err == nil && job.OnMaster() != nil && job.OnMaster().IsStoppable() {
			search = t.watcher.SearchFor(job.OnMaster())
		}
		return err
	})
	if err != nil || search == nil {
		return masterproc.Found{}, err
	}
	return search(ctx)
}

func checkCancel(v jobs.Viewer, job *open.Job, runner masterproc.Found) error {
	var running []access.Running
	for _, m := range job.Filter((*open.Minion).IsStoppable) {
		running = append(running, access.Running{Master: m.Master, Minion: m.ID, JID: m.PublishJID()})
	}
	if job.Ended && !slices.ContainsFunc(running, func(r access.Running) bool { return r.JID != "" }) {
		return jobs.ErrEnded
	}
	if err := job.Access.CheckCancel(v, running); err != nil {
		return err
	}
	if m := job.OnMaster(); m != nil && m.IsStoppable() && !m.IsWaiting() {
		if why := stop.Obstacle(job, runner); why != "" {
			return fmt.Errorf("%w: %s", jobs.ErrNotCancelable, why)
		}
	}
	return nil
}

// Decide records a decision on a job that waits for approval. The caller checks who may make it.
func (t *Tracker) Decide(id, user string, approve bool, comment string) error {
	return t.change(id, func(job *open.Job) error { return t.publisher.Decide(job, user, approve, comment) })
}

// WithdrawWaiting gives up all that has yet to be sent of an owner's jobs, and returns their ids once that is on disk.
func (t *Tracker) WithdrawWaiting(owner, by string) ([]string, error) {
	var ids []string
	err := t.table.Loop.Do(func() error {
		for job := range t.table.Active() {
			if job.Record.Staged && job.Record.Owner == owner && slices.ContainsFunc(job.Minions, (*open.Minion).IsWaiting) {
				t.publisher.Withdraw(job, by)
				ids = append(ids, job.ID)
			}
		}
		return nil
	})
	slices.Sort(ids)
	return ids, err
}

// change edits a job in the loop, and waits until that is on disk. The change holds even if the
// store fails, which [jobs.ErrUnsaved] then says.
func (t *Tracker) change(id string, edit func(*open.Job) error) error {
	edited := false
	err := t.table.Loop.Do(func() error {
		job, err := t.table.Load(id)
		if err == nil {
			err = edit(job)
		}
		edited = err == nil
		return err
	})
	if errors.Is(err, jobs.ErrStorage) && edited {
		return fmt.Errorf("%w: %w", jobs.ErrUnsaved, err)
	}
	return err
}

// AwaitEnd returns when the end of a job is on disk, or with the context's error.
func (t *Tracker) AwaitEnd(ctx context.Context, id string) error {
	var done <-chan struct{}
	err := t.table.Loop.Ask(ctx, func() error {
		if job := t.table.ByID(id); job != nil {
			done = job.Done
		}
		return nil
	})
	if err != nil || done == nil {
		return err
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-t.table.Loop.Stopped():
		return jobs.ErrStopped
	}
}
