package jobs

import (
	"encoding/json"
	"slices"

	"saltgate/events"
	"saltgate/internal/base/value"
)

const (
	// keptOutputBytes is how much of the end of a minion's output the history holds.
	keptOutputBytes = 64 << 10
	// streamedOutputBytes bounds what one minion can send to streams for one job. The
	// companion stops at half of it.
	streamedOutputBytes = 2 << 20
	// pieceOverhead keeps a flood of tiny pieces within the same bounds.
	pieceOverhead = 64
)

// output is the end of one unit's live output.
type output struct {
	pieces   []Output
	kept     int
	streamed int
	changed  bool
}

func (t *tracker) takeOutput(u *unit, data value.Map) {
	if u.run.withholdsResults() {
		return
	}
	o := &u.reported().output
	send := func(piece Output) {
		o.keep(piece)
		t.emitMinion(u, events.TypeMinionOutput, piece, nil)
	}
	rest := Output{Stream: "stdout"}
	for _, item := range data.List("chunks") {
		chunk, _ := item.(value.Map)
		text, omitted := chunk.Str("text"), count(chunk, "omitted")
		if o.streamed += len(text) + pieceOverhead; o.streamed > streamedOutputBytes {
			rest.OmittedBytes += omitted + int64(len(text))
			continue
		}
		piece := Output{Stream: "stdout", Text: u.run.maskText(text), State: u.run.maskText(chunk.Str("state")), OmittedBytes: omitted}
		if chunk.Str("stream") == "stderr" {
			piece.Stream = "stderr"
		}
		send(piece)
	}
	if rest.OmittedBytes > 0 {
		send(rest)
	}
	t.save(u)
}

// restoreOutput lets the output of a job that outlives a restart go on from what is stored.
func (t *tracker) restoreOutput(reader Reader, u *unit) {
	var pieces []Output
	_, stored, err := reader.Payload(u.run.Job.ID, u.ID)
	if err == nil && u.run.Job.Sensitive {
		stored, err = t.unseal(stored, partLabel(u.run.Job.ID, u.ID))
	}
	if err == nil && stored != nil {
		err = json.Unmarshal(stored, &pieces)
	}
	if err != nil {
		t.Log.Error("cannot read a minion's output", "job", u.run.Job.ID, "error", err)
	}
	for _, piece := range pieces {
		u.reported().keep(piece)
	}
}

// keep adds a piece, and lets the first one count whatever no longer fits.
func (o *output) keep(piece Output) {
	o.pieces, o.kept, o.changed = append(o.pieces, piece), o.kept+len(piece.Text)+pieceOverhead, true
	for o.kept > keptOutputBytes && len(o.pieces) > 2 {
		first, second := &o.pieces[0], o.pieces[1]
		o.kept -= len(first.Text) + len(second.Text) + pieceOverhead
		*first = Output{Stream: first.Stream, OmittedBytes: first.OmittedBytes + second.OmittedBytes + int64(len(first.Text)+len(second.Text))}
		o.pieces = slices.Delete(o.pieces, 1, 2)
	}
}

func (r *reports) unsavedOutput() []byte {
	if r == nil || !r.changed {
		return nil
	}
	return encode(r.pieces)
}

func (r *reports) outputSaved(ended bool) {
	if r != nil {
		if r.changed = false; ended {
			r.pieces = nil
		}
	}
}
