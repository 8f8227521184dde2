// Package request reads what a client sent: bodies, queries, Accept and the
// client's address. Its errors are of type [*problem.Problem], and never quote a
// value from a body, which may be a secret.
package request

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"saltgate/handlers/problem"
	"saltgate/internal/base/textfile"
	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
)

var formStart = regexp.MustCompile(`^[\w.%\[\]-]+=`)

// Text reads a body of at most limit bytes, and returns it as UTF-8.
func Text(r *http.Request, limit int64) ([]byte, error) {
	raw, err := Raw(r, limit)
	if err != nil {
		return nil, err
	}
	return toUTF8(raw, r.Header.Get("Content-Type"))
}

// Raw reads a body of at most limit bytes exactly as it was sent, which is what a signature covers.
func Raw(r *http.Request, limit int64) ([]byte, error) {
	if coding := r.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, problem.Newf(problem.UnsupportedEncoding, "Send the body as it is, without the Content-Encoding %.20q.", coding)
	}
	if r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	raw, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problem.New(problem.RequestTimeout, "The body did not arrive in time. Check that Content-Length is its true size.")
	case err != nil:
		return nil, problem.New(problem.BodyIncomplete, "The body broke off before its end. Send the request again.")
	case int64(len(raw)) > limit:
		return nil, tooLarge(limit)
	}
	return raw, nil
}

func tooLarge(limit int64) error {
	return problem.Newf(problem.BodyTooLarge, "This body can have at most %d bytes. For all but a login, limits.body sets that.", limit)
}

// toUTF8 believes the bytes before the label: Windows PowerShell writes UTF-16 files
// and sends UTF-8 text, whatever the header says.
func toUTF8(raw []byte, contentType string) ([]byte, error) {
	unmarked := encoding.Nop
	if !textfile.IsUTF8(raw) {
		unmarked = labeledCharset(contentType)
	}
	text, err := textfile.Decode(raw, unmarked)
	if err != nil {
		return nil, problem.New(problem.UnsupportedEncoding, "The body holds bytes that are no text in its encoding. Send UTF-8.")
	}
	return text, nil
}

func labeledCharset(contentType string) encoding.Encoding {
	_, parameters, _ := mime.ParseMediaType(contentType)
	switch strings.ToLower(parameters["charset"]) {
	case "iso-8859-1", "latin1":
		return charmap.ISO8859_1
	case "windows-1252", "cp1252":
		return charmap.Windows1252
	case "utf-16", "utf-16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf-16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

// Object parses a JSON object. An empty text is the empty object, so that the
// caller names the fields that are missing.
func Object(text []byte, maxDepth int) (value.Map, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	parsed, err := value.ParseJSON(text, maxDepth)
	if err != nil {
		return nil, notJSON(text, err, maxDepth)
	}
	object, ok := parsed.(value.Map)
	if !ok {
		return nil, problem.Of(problem.InvalidRequest, validation.InBody("", "Send one JSON object, in braces."))
	}
	return object, nil
}

func notJSON(text []byte, err error, maxDepth int) error {
	var pointer string
	if place, ok := errors.AsType[*value.JSONError](err); ok {
		pointer = place.Pointer
	}
	if errors.Is(err, value.ErrTooDeep) {
		p := problem.Newf(problem.NestedTooDeep, "JSON can be nested at most %d deep (the setting limits.nesting).", maxDepth)
		p.Errors = []validation.FieldError{validation.InBody(pointer, p.Detail)}
		return p
	}
	detail := "Bad JSON at " + err.Error() + "."
	switch start := bytes.TrimSpace(text); {
	case bytes.IndexByte(start, 0) >= 0:
		detail += " If this is UTF-16, start it with a byte order mark, or name the charset in Content-Type."
	case formStart.Match(start):
		detail = `This looks like a form. Send JSON, as in curl -d '{"target": "*", "function": "test.ping"}'.`
	case bytes.HasPrefix(start, []byte("--")):
		detail = "This looks like a multipart form. Send JSON, with curl -d and not -F."
	case bytes.HasPrefix(start, []byte("'")), bytes.HasPrefix(start, []byte("{")) && !bytes.Contains(start, []byte(`"`)):
		detail += " Names and strings need double quotes, which a shell may have removed. Try curl -d @file.json."
	}
	return problem.Of(problem.MalformedJSON, validation.InBody(pointer, detail))
}

// ObjectOrForm is [Object], but also reads name=value&name=value.
func ObjectOrForm(text []byte, maxDepth int) (value.Map, error) {
	if !formStart.Match(text) {
		return Object(text, maxDepth)
	}
	var object value.Map
	const maxFields = 16
	for pair := range strings.SplitSeq(strings.TrimRight(string(text), "\r\n"), "&") {
		rawName, rawValue, hasValue := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		content, valueErr := url.QueryUnescape(rawValue)
		if pair == "" {
			continue
		}
		// A stray name is most likely the tail of a password with "&" in it, so it is not quoted.
		if !hasValue || nameErr != nil || valueErr != nil || object.Has(name) || len(object) == maxFields {
			return nil, problem.Of(problem.InvalidRequest, validation.InBody("",
				"The form is malformed. Give each field once, and escape its value, as curl --data-urlencode does."))
		}
		object = append(object, value.Entry{Key: name, Value: content})
	}
	return object, nil
}
