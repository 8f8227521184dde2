package salt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"saltgate/internal/base/value"
)

// coarseTime allows for file systems that round a file's time.
const coarseTime = 2 * time.Second

// CachedJob is a job for minions, as the master's job cache has it.
type CachedJob struct {
	Published `wire:"Published"`
	// Time is when the master took it, or the return of one that a minion began.
	Time time.Time `wire:"Time"`
	// Call has the fields of the job's announcement that say what ran, masked like an event.
	Call value.Map `wire:"Call"`
	// ByMinion marks a salt-call or a schedule's job.
	ByMinion bool      `wire:"ByMinion"`
	Metadata value.Map `wire:"Metadata"`
}

// FindPublished looks in the local job cache for a job stored since the given
// time whose metadata matches. It settles whether a publish without a reply ran.
// It fails with [ErrNoJobCache] if the master stores its loads elsewhere.
func (c *jobCache) FindPublished(ctx context.Context, since time.Time, match func(metadata value.Map) bool) (Published, bool, error) {
	var published Published
	var found bool
	err := c.eachLoad(ctx, since, func(l storedLoad) bool {
		found = l.metadata() != nil && match(l.metadata())
		if found {
			published = l.published()
		}
		return !found
	})
	if found {
		return published, true, nil
	}
	return Published{}, false, err
}

// CachedMetadata returns the metadata of a job in the local job cache, which is nil if it has none.
// The master stores a job only after it has announced it. It fails like [Master.FindPublished].
func (c *jobCache) CachedMetadata(_ context.Context, jid string) (metadata value.Map, found bool, err error) {
	load, err := c.load(jid)
	return load.metadata(), load.fields != nil, err
}

// EachCachedJob gives visit the jobs for minions that the local job cache got since the given
// time, the one that changed last first, until it returns false. It fails like [Master.FindPublished].
func (c *jobCache) EachCachedJob(ctx context.Context, since time.Time, visit func(CachedJob) bool) error {
	return c.eachLoad(ctx, since, func(l storedLoad) bool {
		job, isForMinions := c.jobOf(l)
		return !isForMinions || visit(job)
	})
}

// CachedJob returns one job for minions from the local job cache. It fails like [Master.FindPublished].
func (c *jobCache) CachedJob(_ context.Context, jid string) (job CachedJob, found bool, err error) {
	load, err := c.load(jid)
	job, found = c.jobOf(load)
	return job, found, err
}

// load has no fields if the cache lacks it, and while its file is half written.
func (c *jobCache) load(jid string) (storedLoad, error) {
	dir, ok := c.config.get().jobDir(jid)
	if !ok {
		return storedLoad{}, ErrNoJobCache
	}
	stored, written, err := readPacked(filepath.Join(dir, ".load.p"))
	if errors.Is(err, fs.ErrPermission) {
		return storedLoad{}, fmt.Errorf("read the job cache: %w", err)
	}
	fields, _ := stored.(value.Map)
	return storedLoad{fields, dir, written}, nil
}

func (c *jobCache) jobOf(l storedLoad) (job CachedJob, isForMinions bool) {
	command := l.fields.Str("cmd") // a runner's has none
	if command != "publish" && command != "_return" {
		return job, false
	}
	job = CachedJob{Published: l.published(), Time: l.written, ByMinion: command == "_return"}
	if job.ByMinion && l.fields.Has("id") { // its target is the minion's own word
		job.Minions, job.Missing = []string{l.fields.Str("id")}, nil
	}
	c.secrets.scrub(l.fields)
	for _, key := range []string{"fun", "arg", "fun_args", "tgt", "tgt_type", "user", "schedule"} {
		if field, found := l.fields.Lookup(key); found && (key != "user" || !job.ByMinion) {
			job.Call = job.Call.With(key, field)
		}
	}
	job.Metadata = l.metadata()
	return job, job.JID != "" && job.Minions != nil
}

// storedLoad is what the master keeps of a publish, credentials included.
type storedLoad struct {
	fields  value.Map
	dir     string
	written time.Time
}

func (l storedLoad) metadata() value.Map {
	if metadata := l.fields.Map("kwargs").Map("metadata"); metadata != nil {
		return metadata
	}
	return l.fields.Map("metadata") // where a return's load has replaced the publisher's
}

func (l storedLoad) published() Published {
	stored, _, _ := readPacked(filepath.Join(l.dir, ".minions.p"))
	published := Published{JID: l.fields.Str("jid"), Minions: slices.Sorted(slices.Values(textList(stored)))}
	if l.fields.Str("tgt_type") == "list" {
		for _, id := range slices.Sorted(slices.Values(l.fields.Strings("tgt"))) {
			if _, found := slices.BinarySearch(published.Minions, id); !found {
				published.Missing = append(published.Missing, id)
			}
		}
	}
	return published
}

// eachLoad goes on past a folder that it cannot read, and then returns the error.
func (c *jobCache) eachLoad(ctx context.Context, since time.Time, visit func(storedLoad) bool) error {
	cfg := c.config.get()
	if cfg.MasterJobCache != "local_cache" { // job_cache: False stops returns only
		return ErrNoJobCache
	}
	since = since.Add(-coarseTime)
	buckets, err := changedFolders(filepath.Join(cfg.CacheDir, "jobs"), since)
	var jobs []folder
	for _, bucket := range buckets {
		more, bucketErr := changedFolders(bucket.path, since)
		jobs, err = append(jobs, more...), cmp.Or(err, bucketErr)
	}
	slices.SortFunc(jobs, func(a, b folder) int { return b.changed.Compare(a.changed) })
	for _, job := range jobs {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		stored, written, loadErr := readPacked(filepath.Join(job.path, ".load.p"))
		if errors.Is(loadErr, fs.ErrPermission) {
			err = loadErr
		}
		if load, _ := stored.(value.Map); load != nil && !written.Before(since) && !visit(storedLoad{load, job.path, written}) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("search the job cache: %w", err)
	}
	return nil
}

type folder struct {
	path    string
	changed time.Time
}

func changedFolders(parent string, since time.Time) ([]folder, error) {
	entries, err := os.ReadDir(parent)
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	var folders []folder
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() && !info.ModTime().Before(since) {
			folders = append(folders, folder{filepath.Join(parent, entry.Name()), info.ModTime()})
		}
	}
	return folders, nil
}
