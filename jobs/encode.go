package jobs

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"saltgate/internal/base/value"
)

// Encode returns the JSON of one of the model's types, all of which can be encoded.
func Encode(v any) json.RawMessage {
	text, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
	return text
}

// AppendEventData appends the data of an event about one minion.
func AppendEventData(dst []byte, data any) []byte {
	if m, ok := data.(Minion); ok {
		m = m.WithoutNulls()
		o := object{text: dst}
		o.minion(&m)
		if o.err == nil {
			return o.text
		}
	}
	return append(dst, Encode(data)...)
}

// object writes what encoding/json would, for the two types that each return makes. That
// package takes several times as long, and reads a result through to check it.
type object struct {
	text []byte
	err  error
}

func (o *object) key(name string) []byte {
	return append(append(append(o.text, ',', '"'), name...), '"', ':')
}

// The methods below leave out a field that is empty.

func (o *object) flag(name string, on bool) {
	if on {
		o.text = append(o.key(name), "true"...)
	}
}

func (o *object) string(name, text string) {
	if text != "" {
		o.text = value.AppendString(o.key(name), text)
	}
}

func (o *object) time(name string, at *time.Time) {
	if at != nil {
		o.text = append(at.AppendFormat(append(o.key(name), '"'), time.RFC3339Nano), '"')
	}
}

func (o *object) other(name string, present bool, v any) {
	if present && o.err == nil {
		var text []byte
		text, o.err = json.Marshal(v)
		o.text = append(o.key(name), text...)
	}
}

func (o *object) minion(m *Minion) {
	o.text = value.AppendString(append(o.text, `{"id":`...), m.ID)
	o.text = value.AppendString(o.key("status"), string(m.Status))
	o.text = strconv.AppendBool(o.key("changed"), m.Changed)
	o.time("started_at", m.StartedAt)
	o.time("ended_at", m.EndedAt)
	o.other("progress", m.Progress != nil, m.Progress)
	o.string("master", m.Master)
	o.string("jid", m.JID)
	o.string("companion", m.Companion)
	if m.Retcode != nil {
		o.text = strconv.AppendInt(o.key("retcode"), int64(*m.Retcode), 10)
	}
	if len(m.Result) > 0 {
		o.text = append(o.key("result"), m.Result...)
	}
	o.flag("result_omitted", m.ResultOmitted)
	if m.ResultBytes != 0 {
		o.text = strconv.AppendInt(o.key("result_bytes"), int64(m.ResultBytes), 10)
	}
	o.flag("result_masked", m.ResultMasked)
	o.other("error", m.Error != nil, m.Error)
	switch {
	case m.Warnings == nil:
		o.text = append(o.key("warnings"), "null"...)
	case len(m.Warnings) == 0:
		o.text = append(o.key("warnings"), "[]"...)
	default:
		o.other("warnings", true, m.Warnings)
	}
	o.other("termination", m.Termination != nil, m.Termination)
	o.flag("may_be_running", m.MayBeRunning)
	o.other("output", len(m.Output) > 0, m.Output)
	o.text = append(o.text, '}')
}

// AppendJSON appends the record's stored form.
func (m *MinionRecord) AppendJSON(dst []byte) ([]byte, error) {
	o := object{text: append(dst, `{"minion":`...)}
	o.minion(&m.Minion)
	if len(m.Sealed) > 0 {
		o.text = append(o.key("sealed"), '"')
		o.text = base64.StdEncoding.AppendEncode(o.text, m.Sealed)
		o.text = append(o.text, '"')
	}
	o.flag("extra", m.Extra)
	o.flag("returned", m.Returned)
	o.flag("has_output", m.HasOutput)
	o.flag("record_lost", m.RecordLost)
	o.flag("cannot_stop", m.CannotStop)
	o.string("minion_jid", m.MinionJID)
	o.other("sent", m.Sent != nil, m.Sent)
	return append(o.text, '}'), o.err
}
