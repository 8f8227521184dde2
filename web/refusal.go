package web

import (
	_ "embed"
	"html/template"
	"net/http"
)

//go:embed refusal.html
var refusalSource string

var refusalPage = template.Must(template.New("refusal").Parse(refusalSource))

// Refusal tells a person why a single sign-on failed. The browser has left the dashboard
// by then, so no script is there to read a problem.
type Refusal struct {
	Status        int
	Title, Detail string
	Request       string // the id under which the log has it
	Back          string // a page of the dashboard
}

// Send answers with a page in the dashboard's style.
func (r Refusal) Send(w http.ResponseWriter) {
	header := w.Header()
	protect(header)
	header.Set("Referrer-Policy", "no-referrer") // the URL may hold the provider's code
	header.Set("Content-Type", contentType(appPage))
	w.WriteHeader(r.Status)
	_ = refusalPage.Execute(w, r) // fails only if the browser has gone
}
