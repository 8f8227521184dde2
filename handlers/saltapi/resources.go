package saltapi

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"saltgate/internal/base/value"
)

// resourceHandler serves /minions, /jobs and /keys, each of which stands for a command.
type resourceHandler struct {
	commands *commandRunner
	bodies   *bodyReader
}

// runOne runs one command that has one result.
func (h resourceHandler) runOne(c *call, chunk value.Map) (value.Map, error) {
	results, err := h.commands.run(c, chunk)
	if err != nil {
		return nil, err
	}
	result, isMap := results[0].(value.Map)
	if !isMap {
		c.started = 0 // these commands only read
		return nil, malformed("Salt answered: %.2000v", results[0])
	}
	return result, nil
}

func (h resourceHandler) listMinions(c *call) error {
	target := "*"
	if len(c.rest) > 0 {
		target = c.rest[0]
	}
	grains, err := h.runOne(c, value.MapOf("client", "local", "tgt", target, "fun", "grains.items"))
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, value.MapOf("return", []any{grains}))
}

func (h resourceHandler) startJobs(c *call) error {
	chunks, err := h.bodies.chunks(c, anySize)
	if err != nil {
		return err
	}
	for i, chunk := range chunks {
		chunks[i] = chunk.With("client", "local_async")
	}
	results, err := h.commands.run(c, chunks...)
	if err != nil {
		return err
	}
	links := []any{}
	for _, result := range results {
		if job, _ := result.(value.Map); len(job) > 0 {
			links = append(links, value.MapOf("href", "/jobs/"+job.Str("jid")))
		}
	}
	return c.reply(http.StatusAccepted, value.MapOf("return", results, "_links", value.MapOf("jobs", links)))
}

// listJobs reads the master's job cache, and so also knows jobs from before Saltgate.
func (h resourceHandler) listJobs(c *call) error {
	chunk := value.MapOf("client", "runner", "fun", "jobs.list_jobs")
	if len(c.rest) > 0 {
		chunk = chunk.With("fun", "jobs.list_job").With("jid", c.rest[0])
	}
	found, err := h.runOne(c, chunk)
	if err != nil {
		return err
	} else if len(c.rest) == 0 {
		return c.reply(http.StatusOK, value.MapOf("return", []any{found}))
	}
	returns := value.Map{}
	for _, entry := range found.Map("Result") {
		result, _ := entry.Value.(value.Map)
		returns = append(returns, value.Entry{Key: entry.Key, Value: result.Get("return")})
	}
	return c.reply(http.StatusOK, value.MapOf("info", []any{found}, "return", []any{returns}))
}

func (h resourceHandler) listKeys(c *call) (err error) {
	c.format, err = negotiate(c.r.Header.Get("Accept"))
	if err != nil {
		return err
	}
	chunk := value.MapOf("client", "wheel", "fun", "key.list_all")
	if len(c.rest) > 0 {
		chunk = chunk.With("fun", "key.finger").With("match", c.rest[0])
	}
	result, err := h.runOne(c, chunk)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, value.MapOf("return", result.Map("data").Get("return")))
}

// generateKey makes and accepts a minion's key. Both files are empty if the id has one already.
func (h resourceHandler) generateKey(c *call) error {
	chunks, err := h.bodies.chunks(c, loginBytes)
	if err != nil {
		return err
	}
	if len(chunks) == 0 || !chunks[0].Has("mid") && !chunks[0].Has("id_") {
		return malformed("Send the minion's id in mid, and your credentials.")
	}
	chunk := chunks[0].With("client", "wheel").With("fun", "key.gen_accept")
	if id, named := chunk.Lookup("mid"); named {
		chunk = chunk.Without("mid").With("id_", id)
	}
	if size, ok := number(chunk.Get("keysize")); ok { // a form gives text, which Salt cannot use
		chunk = chunk.With("keysize", int64(size))
	}
	result, err := h.runOne(c, chunk)
	if err != nil {
		return err
	}
	pair, isMap := result.Map("data").Get("return").(value.Map)
	if !isMap {
		return badRequest("Salt made no key: %.2000v", result.Map("data").Get("return"))
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, file := range []struct {
		name, content string
		mode          int64
	}{{"minion.pub", pair.Str("pub"), 0o644}, {"minion.pem", pair.Str("priv"), 0o600}} {
		err = errors.Join(err, w.WriteHeader(&tar.Header{Name: file.name, Size: int64(len(file.content)), Mode: file.mode}))
		_, writeErr := w.Write([]byte(file.content))
		err = errors.Join(err, writeErr)
	}
	if err := errors.Join(err, w.Close()); err != nil {
		return fmt.Errorf("pack the keys: %w", err)
	}
	c.Header().Set("Content-Disposition", `attachment; filename="saltkeys-`+url.PathEscape(text(chunk.Get("id_")))+`.tar"`)
	c.send(http.StatusOK, "application/x-tar", archive.Bytes())
	return nil
}
