package jobs

import (
	"slices"

	"saltgate/events"
	"saltgate/internal/value"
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
	o := &u.reported().output
	for _, item := range data.List("chunks") {
		chunk, _ := item.(value.Map)
		omitted, _ := chunk.Int("omitted")
		piece := Output{Stream: "stdout", Text: u.run.maskText(chunk.Str("text")), State: u.run.maskText(chunk.Str("state")), OmittedBytes: max(omitted, 0)}
		if chunk.Str("stream") == "stderr" {
			piece.Stream = "stderr"
		}
		if u.run.withholdsResults() {
			continue
		}
		if o.streamed += len(piece.Text) + pieceOverhead; o.streamed > streamedOutputBytes {
			piece.Text, piece.OmittedBytes = "", piece.OmittedBytes+int64(len(piece.Text))
		}
		o.keep(piece)
		t.emitMinion(u, events.TypeMinionOutput, piece, nil)
	}
	t.save(u)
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
