package salt

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/frame"
)

// Event is one event from the master's bus, with credentials masked.
type Event struct {
	Tag      string
	Data     value.Map
	Size     int // bytes on the wire
	Received time.Time
	// Position is where a relay can go on after the event. It is empty without one.
	Position string
}

const tagEnd = "\n\n"

func decodeEvent(f frame.Frame) (Event, error) {
	body, ok := f.Body.([]byte)
	if text, isText := f.Body.(string); !ok && isText {
		body = []byte(text)
	}
	tag, packed, ok := bytes.Cut(body, []byte(tagEnd))
	if !ok {
		return Event{}, fmt.Errorf("%w: it has no tag", frame.ErrCorrupt)
	}
	// No map starts with a line end, so further ones belong to the tag.
	for len(packed) > 0 && packed[0] == '\n' {
		tag, packed = body[:len(tag)+1], packed[1:]
	}
	decoded, err := value.DecodeMsgpack(packed)
	if err != nil {
		return Event{}, fmt.Errorf("%w: %w", frame.ErrCorrupt, err)
	}
	data, ok := decoded.(value.Map)
	if !ok {
		return Event{}, fmt.Errorf("%w: its data is not a map", frame.ErrCorrupt)
	}
	return Event{Tag: strings.ToValidUTF8(string(tag), "\ufffd"), Data: data, Size: f.Size, Received: time.Now()}, nil
}

func encodeEvent(framing frame.Framing, tag string, data value.Map) ([]byte, error) {
	packed, err := value.EncodeMsgpack(data.With("_stamp", time.Now().UTC().Format("2006-01-02T15:04:05.000000")))
	if err != nil {
		return nil, err
	}
	return frame.Encode(framing, nil, append([]byte(tag+tagEnd), packed...))
}
