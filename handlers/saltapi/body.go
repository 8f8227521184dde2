package saltapi

import (
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/base/value"
	"saltgate/internal/base/yamlfile"
	"saltgate/internal/config"
	"saltgate/internal/rules/argv"
)

const (
	// loginBytes bounds a body that holds only credentials.
	loginBytes = 64 << 10
	// maxFormFields keeps a form's fields, which are found by a search, from costing their square.
	maxFormFields = 1000
	// maxYAMLBytes is far below limits.body, as the parser takes some hundred times a text's size.
	maxYAMLBytes = 256 << 10
	// cheapBytes is the size above which YAML, or a form with YAML in it, can take long to parse.
	cheapBytes = 8 << 10
)

// anySize is the limit of a body that only limits.body bounds.
const anySize = math.MaxInt64

// bodyReader reads the bodies of requests, in each of the formats that salt-api takes.
type bodyReader struct {
	limits config.Limits
	// costlyParse is held while a stranger's large body is parsed, so that strangers get one core at most.
	costlyParse chan struct{}
}

// read reads and parses the request's body. An empty one is nil, whatever its type.
func (b *bodyReader) read(c *call, limit int64) (data any, text string, err error) {
	raw, err := c.Body(min(limit, b.limits.Body))
	if err != nil || len(raw) == 0 {
		return nil, "", err
	}
	kind := c.r.Header.Get("Content-Type")
	if c.user == nil && len(raw) > cheapBytes && !strings.HasPrefix(kind, request.JSON) {
		select {
		case b.costlyParse <- struct{}{}:
			defer func() { <-b.costlyParse }()
		case <-c.ctx().Done():
			return nil, "", c.ctx().Err()
		}
	}
	data, err = parseBody(kind, raw, b.limits.Nesting)
	return data, string(raw), err
}

// chunks reads a body that is one command, or a list of them.
func (b *bodyReader) chunks(c *call, limit int64) ([]value.Map, error) {
	data, _, err := b.read(c, limit)
	if err != nil {
		return nil, err
	}
	if chunk, _ := data.(value.Map); len(chunk) > 0 {
		return []value.Map{chunk}, nil
	}
	list, isList := data.([]any)
	if !isList {
		return nil, badRequest("Lowstates must be a list")
	}
	chunks := make([]value.Map, len(list))
	for i, item := range list {
		var isMap bool
		chunks[i], isMap = item.(value.Map)
		if !isMap {
			return nil, malformed("Each item of the list must be a map with client, fun and the like.")
		}
	}
	return chunks, nil
}

func parseBody(contentType string, raw []byte, maxDepth int) (any, error) {
	if !utf8.Valid(raw) {
		return nil, badRequest("The body is not UTF-8.")
	}
	mediaType, _, _ := strings.Cut(contentType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	switch mediaType {
	case "application/x-www-form-urlencoded":
		return parseForm(string(raw), maxDepth)
	case "application/x-yaml", "text/yaml":
		data, err := parseYAML(string(raw), maxDepth)
		if err != nil {
			return nil, badRequest("Invalid YAML document: %v.", err)
		}
		return data, nil
	case "application/json", "text/plain": // SaltGUI sets no type, which a browser sends as text/plain
		data, err := value.ParseJSON(raw, maxDepth)
		if err != nil && mediaType == "text/plain" {
			return string(raw), nil
		} else if err != nil {
			return nil, problem.Newf(problem.MalformedJSON, "Invalid JSON document: at %v.", err)
		}
		return data, nil
	}
	return nil, refuseWith(http.StatusNotAcceptable, problem.UnsupportedEncoding,
		"Content type not supported. Send JSON, YAML or a URL-encoded form.")
}

// parseForm gives a list for a repeated field, drops blank ones, and gives arg and kwarg their types.
func parseForm(text string, maxDepth int) (value.Map, error) {
	form := value.Map{}
	for pair := range strings.SplitSeq(text, "&") {
		name, content, _ := strings.Cut(pair, "=")
		if content == "" {
			continue
		}
		name = unescape(name)
		var item any = unescape(content)
		if name == "arg" || name == "kwarg" {
			item = coerce(item, maxDepth)
		}
		i := 0
		for i < len(form) && form[i].Key != name {
			i++
		}
		if i == maxFormFields {
			return nil, badRequest("A form can have at most %d different fields.", maxFormFields)
		} else if i == len(form) {
			form = append(form, value.Entry{Key: name})
		}
		items, _ := form[i].Value.([]any)
		items = append(items, item)
		form[i].Value = items
	}
	for i, field := range form {
		if items, _ := field.Value.([]any); len(items) == 1 && field.Key != "arg" {
			form[i].Value = items[0]
		}
	}
	return form, nil
}

// unescape keeps a stray percent sign, as Python does, since curl -d batch=10% sends one.
func unescape(text string) string {
	parts := strings.Split(strings.ReplaceAll(text, "+", " "), "%")
	for i := 1; i < len(parts); i++ {
		cut := min(2, len(parts[i]))
		if decoded, err := url.PathUnescape("%" + parts[i][:cut]); err == nil {
			parts[i] = decoded + parts[i][cut:]
		} else {
			parts[i] = "%" + parts[i]
		}
	}
	return strings.ToValidUTF8(strings.Join(parts, ""), "\ufffd")
}

// coerce is Salt's yamlify_arg: a text becomes what it means as YAML, where that is surely meant.
func coerce(arg any, maxDepth int) any {
	text, isText := arg.(string)
	if !isText {
		return arg
	}
	reader := argv.NewReader(maxDepth)
	reader.ChangesNumbers = true
	parsed, err := reader.Value(text)
	if err != nil {
		return text
	}
	return parsed
}

func parseYAML(text string, maxDepth int) (any, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("YAML can have at most %d bytes; send JSON", maxYAMLBytes)
	}
	return yamlfile.ParseValue([]byte(text), maxDepth)
}
