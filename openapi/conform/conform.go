// Package conform checks replies against the description of the API. It is for tests.
//
// It is stricter than a client may be: a field, code or type that the description
// does not list is a fault.
package conform

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"

	"saltgate/openapi"
)

const problemType = "application/problem+json"

// Checker holds the description. It is safe for concurrent use.
type Checker struct{ document *openapi3.T }

var load = sync.OnceValues(func() (*Checker, error) {
	text, err := openapi.JSON()
	if err != nil {
		return nil, err
	}
	document, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return nil, fmt.Errorf("load the description: %w", err)
	}
	closeDocument(document)
	return &Checker{document}, nil
})

// Load returns the checker, which all callers share.
func Load() (*Checker, error) { return load() }

// Document returns the description, with its objects and sets closed. Do not modify it.
func (c *Checker) Document() *openapi3.T { return c.document }

func closeDocument(document *openapi3.T) {
	for _, schema := range document.Components.Schemas {
		closeSchema(schema)
	}
	for _, path := range document.Paths.Map() {
		for _, operation := range path.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, media := range response.Value.Content {
					closeSchema(media.Schema)
				}
			}
		}
	}
}

// closeSchema follows no reference: each component is closed on its own.
func closeSchema(ref *openapi3.SchemaRef) {
	if ref == nil || ref.Ref != "" {
		return
	}
	schema := ref.Value
	if len(schema.Properties) > 0 && schema.AdditionalProperties.Schema == nil && schema.AdditionalProperties.Has == nil {
		schema.AdditionalProperties.Has = new(false)
	}
	if known, ok := schema.Extensions["x-extensible-enum"].([]any); ok {
		schema.Enum = known
	}
	for _, property := range schema.Properties {
		closeSchema(property)
	}
	for _, choice := range schema.OneOf {
		closeSchema(choice)
	}
	closeSchema(schema.Items)
	closeSchema(schema.AdditionalProperties.Schema)
}

// Schema checks a JSON text against a schema of the components, such as "Job".
func (c *Checker) Schema(name string, text []byte) error {
	schema := c.document.Components.Schemas[name]
	if schema == nil {
		return fmt.Errorf("the description has no schema %s", name)
	}
	return c.check(schema.Value, text)
}

// Frame checks what the server sent in one frame of the WebSocket.
func (c *Checker) Frame(text []byte) error {
	var frame struct {
		Type string
		Ref  json.RawMessage
	}
	if json.Unmarshal(text, &frame) != nil || frame.Ref == nil {
		return fmt.Errorf("not an object with a ref: %.300s", text)
	}
	if frame.Type == "reply" || frame.Type == "error" {
		return c.Schema("SocketAnswer", text)
	}
	return c.Schema("Event", text)
}

func (c *Checker) check(schema *openapi3.Schema, text []byte) error {
	var decoded any
	// An integer too wide for a float is valid JSON, and the rest is still decoded.
	if err := json.Unmarshal(text, &decoded); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return fmt.Errorf("%w in %.300s", err, text)
	}
	if err := c.Value(schema, decoded); err != nil {
		return fmt.Errorf("%w in %.600s", err, text)
	}
	return nil
}

// Value checks decoded JSON. Where the schema has x-data-schemas, it also checks the
// field data against the schema that the field type selects.
func (c *Checker) Value(schema *openapi3.Schema, decoded any) error {
	if err := schema.VisitJSON(decoded); err != nil {
		if fault, ok := errors.AsType[*openapi3.SchemaError](err); ok {
			return fmt.Errorf("at /%s: %s", strings.Join(fault.JSONPointer(), "/"), fault.Reason)
		}
		return err
	}
	byType, _ := schema.Extensions["x-data-schemas"].(map[string]any)
	object, _ := decoded.(map[string]any)
	if name, ok := byType[fmt.Sprint(object["type"])].(string); ok {
		if err := c.Value(c.document.Components.Schemas[name].Value, object["data"]); err != nil {
			return fmt.Errorf("data: %w", err)
		}
	}
	return nil
}

func (c *Checker) operation(r *http.Request) *openapi3.Operation {
	if exact := c.document.Paths.Value(r.URL.EscapedPath()); exact != nil && exact.GetOperation(r.Method) != nil {
		return exact.GetOperation(r.Method)
	}
	given := strings.Split(r.URL.EscapedPath(), "/")
	for pattern, path := range c.document.Paths.Map() {
		wanted := strings.Split(pattern, "/")
		matches := len(wanted) == len(given)
		for i := 0; matches && i < len(given); i++ {
			matches = wanted[i] == given[i] || strings.HasPrefix(wanted[i], "{") && given[i] != ""
		}
		if matches && path.GetOperation(r.Method) != nil {
			return path.GetOperation(r.Method)
		}
	}
	return nil
}

// head checks a reply's status and headers. It returns its media type, and the
// schema of its body, which is nil if the body is not described.
func (c *Checker) head(r *http.Request, reply *http.Response) (string, *openapi3.Schema, error) {
	status := reply.StatusCode
	var described *openapi3.ResponseRef
	if operation := c.operation(r); operation != nil {
		described = operation.Responses.Status(status)
	} else if status == http.StatusNotFound || status == http.StatusMethodNotAllowed {
		described = c.document.Components.Responses["Problem"]
	}
	if described == nil {
		return "", nil, errors.New("the description has no such reply")
	}
	if err := checkHeaders(described.Value.Headers, reply); err != nil {
		return "", nil, err
	}
	mediaType, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	if len(described.Value.Content) == 0 && mediaType == "" {
		return "", nil, nil
	}
	media := described.Value.Content.Get(mediaType)
	if media == nil || mediaType == "" {
		return "", nil, fmt.Errorf("the description has no content type %q here", mediaType)
	}
	if media.Schema == nil {
		return mediaType, nil, nil
	}
	return mediaType, media.Schema.Value, nil
}

func checkHeaders(described openapi3.Headers, reply *http.Response) error {
	mustRetry := reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode == http.StatusServiceUnavailable
	for name, header := range described {
		text := reply.Header.Get(name)
		if text == "" {
			if header.Value.Required || name == "Retry-After" && mustRetry {
				return fmt.Errorf("the header %s is missing", name)
			}
			continue
		}
		var decoded any = text
		schema := header.Value.Schema.Value
		if number, err := strconv.ParseFloat(text, 64); err == nil && schema.Type.Is("integer") {
			decoded = number
		}
		if schema.VisitJSON(decoded) != nil {
			return fmt.Errorf("the header %s cannot be %q", name, text)
		}
	}
	return nil
}
