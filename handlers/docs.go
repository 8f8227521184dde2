package handlers

import (
	"net/http"
	"slices"
	"sync"

	"github.com/swaggest/swgui/v5emb"

	"saltgate/handlers/request"
	"saltgate/openapi"
)

// docsPolicy keeps the page, where people paste tokens, from reaching any other host.
const docsPolicy = "default-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"

var docsFiles = []string{
	"swagger-ui.css", "swagger-ui-bundle.js", "swagger-ui-standalone-preset.js", "favicon-16x16.png", "favicon-32x32.png",
}

// docsHandler serves the description of the API, and Swagger UI from the binary.
type docsHandler struct {
	json func() ([]byte, error)
	ui   http.Handler
}

func newDocsHandler() docsHandler {
	return docsHandler{json: sync.OnceValues(openapi.JSON), ui: v5emb.New("Saltgate", "/openapi.json", "/docs/")}
}

func (h docsHandler) description(c *call) error {
	text, err := h.json()
	if err != nil {
		return err
	}
	c.send(http.StatusOK, request.JSON, text)
	return nil
}

func (h docsHandler) page(c *call) error {
	c.Header().Set("Content-Security-Policy", docsPolicy)
	h.ui.ServeHTTP(c, c.r)
	return nil
}

func (h docsHandler) file(c *call) error {
	if !slices.Contains(docsFiles, c.param("file")) {
		return notFound(c, nil)
	}
	c.Header().Set("Cache-Control", "no-cache") // the files have ETags
	h.ui.ServeHTTP(c, c.r)
	return nil
}
