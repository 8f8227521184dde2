package handlers

import (
	"net/http"
	"net/url"

	"saltgate/handlers/request"
	"saltgate/internal/features/chat/card"
	"saltgate/jobs"
)

// getMarkdown reads a job for a bot.
func (a *API) getMarkdown(c *call, how delivery) error {
	job, err := a.jobs.Get(c.ctx(), c.user, c.param("id"))
	if err != nil {
		return err
	}
	if c.job = job.ID; how.wait > 0 && !job.Ended {
		release, err := a.hold(c, kindWait)
		if err != nil {
			return err
		}
		defer release()
		if job, err = a.await(c, job.ID, how.wait); err != nil {
			return err
		}
	}
	return a.sendMarkdown(c, how.status(job, http.StatusOK), job)
}

func (a *API) sendMarkdown(c *call, status int, job *jobs.Job) error {
	base := a.options.Chat.URL
	if base == "" {
		own := url.URL{Scheme: "http", Host: c.r.Host}
		if c.r.TLS != nil {
			own.Scheme = "https"
		}
		base = own.String()
	}
	c.send(status, request.Markdown+"; charset=utf-8", []byte(card.Job(job, card.View{Base: base, Results: true}).Markdown()))
	return nil
}
