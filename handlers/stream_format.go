package handlers

import (
	"bytes"

	"saltgate/events"
	"saltgate/handlers/plaintext"
	"saltgate/handlers/request"
)

// The kinds of request that stay open, as /metrics names them.
const (
	kindWait      = "wait"
	kindWebSocket = "websocket"
)

func kindOf(format string) string {
	switch format {
	case request.SSE:
		return "sse"
	case request.NDJSON:
		return "ndjson"
	case request.Plain:
		return "text"
	}
	return kindWait
}

func contentType(format string) string {
	if format == request.Plain {
		return format + "; charset=utf-8"
	}
	return format
}

// framer returns the function that writes one stream's events in a format.
func framer(format string) func(*bytes.Buffer, *events.Event) {
	switch format {
	case request.SSE:
		return func(out *bytes.Buffer, e *events.Event) {
			out.WriteString("id: ")
			out.WriteString(e.ID)
			out.WriteString("\ndata: ")
			out.Write(e.JSON())
			out.WriteString("\n\n")
		}
	case request.Plain:
		printer := new(plaintext.Printer)
		return func(out *bytes.Buffer, e *events.Event) { out.Write(printer.Append(out.AvailableBuffer(), e)) }
	}
	return func(out *bytes.Buffer, e *events.Event) {
		out.Write(e.JSON())
		out.WriteByte('\n')
	}
}
