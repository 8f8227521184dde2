package webhook_test

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"saltgate/internal/config"
	"saltgate/internal/features/webhook"
)

func TestAttemptsOnRealSocketsTellWhyAndKeepTheURLToThemselves(t *testing.T) {
	var followed atomic.Bool
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case user+password != "bothunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case r.URL.Path == "/elsewhere":
			followed.Store(true)
		case r.URL.Path == "/rude":
			panic(http.ErrAbortHandler)
		}
	})
	plain, secure, closed := httptest.NewServer(handler), httptest.NewUnstartedServer(handler), httptest.NewServer(handler)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer plain.Close()
	defer secure.Close()
	closed.Close()
	tests := map[string]struct{ url, error string }{
		"fine":     {plain.URL + "/", ""},
		"moved":    {plain.URL + "/moved", "the receiver answered 307, and redirects are not followed"},
		"rude":     {plain.URL + "/rude", "the connection was closed before the answer"},
		"closed":   {closed.URL + "/", "connection refused"},
		"stranger": {secure.URL + "/", "the certificate's authority is not trusted; SSL_CERT_FILE can name it"},
		"plain":    {strings.Replace(plain.URL, "http", "https", 1) + "/", "the receiver speaks http, not https"},
	}
	w := newWorld(t, func(s *config.Webhooks) {
		s.Outbound, s.Timeout = nil, time.Minute
		for name, test := range tests {
			d := destination(name)
			d.URL = strings.Replace(test.url, "://", "://bot:hunter2@", 1) + "?key=hunter2"
			s.Outbound = append(s.Outbound, d)
		}
	})
	w.onNetwork = true
	w.restart()
	w.commit(busEvents(1)...)
	for name, test := range tests {
		var d webhook.Delivery
		deadline := time.Now().Add(2 * time.Minute)
		for d.AttemptCount == 0 && time.Now().Before(deadline) {
			time.Sleep(5 * time.Millisecond)
			d = w.log(webhook.Query{Destinations: []string{name}})[0]
		}
		want(t, name, d.Attempts[0].Error, test.error)
	}
	want(t, "followed", followed.Load(), false)
	shown := string(must(json.Marshal([]any{w.log(webhook.Query{WithPayload: true}), must(w.Overview(t.Context(), w.user("admin")))})))
	if strings.Contains(shown, "hunter2") || strings.Contains(shown, "127.0.0.1") {
		t.Errorf("the URL shows in %s", shown)
	}
}
