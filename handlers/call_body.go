package handlers

import (
	"time"

	"saltgate/handlers/request"
	"saltgate/internal/base/value"
)

// text reads a body of at most limit bytes as UTF-8.
func (c *call) text(limit int64) ([]byte, error) { return c.bodyRead(request.Text(c.r, limit)) }

// raw reads a body of at most limit bytes exactly as it was sent.
func (c *call) raw(limit int64) ([]byte, error) { return c.bodyRead(request.Raw(c.r, limit)) }

func (c *call) bodyRead(text []byte, err error) ([]byte, error) {
	if err != nil {
		if c.r.ProtoMajor == 1 {
			c.Header().Set("Connection", "close") // or the server would first wait for the rest
		}
		return nil, err
	}
	_ = c.control.SetReadDeadline(time.Time{}) // see armWrite
	return text, nil
}

// object reads the body as a JSON object, which is empty if there is no body.
func (c *call) object() (value.Map, error) {
	text, err := c.text(c.options.limits.Body)
	if err != nil {
		return nil, err
	}
	return request.Object(text, c.options.limits.Nesting)
}

// noFields refuses a body that says anything, as it would be ignored.
func (c *call) noFields() error {
	body, err := c.object()
	if err != nil {
		return err
	}
	return request.NewFields(body).Err()
}
