// Command bare is the peer that shows what net/http alone costs. It serves the bytes that it
// was last given, with no login, rights, log or store.
package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/gorilla/websocket"
)

var body atomic.Pointer[[]byte]

func main() {
	http.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("PUT /body", func(_ http.ResponseWriter, r *http.Request) {
		if given, err := io.ReadAll(r.Body); err == nil {
			body.Store(&given)
		}
	})
	http.HandleFunc("GET /body", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(*body.Load())
	})
	http.HandleFunc("GET /by-event", func(w http.ResponseWriter, r *http.Request) {
		stream(w, r, bytes.SplitAfterSeq(*body.Load(), []byte("\n\n")))
	})
	http.HandleFunc("GET /in-bulk", func(w http.ResponseWriter, r *http.Request) {
		stream(w, r, slices.Chunk(*body.Load(), 64<<10))
	})
	http.HandleFunc("GET /socket", socket)
	go func() { log.Fatal(http.ListenAndServe(os.Args[1], nil)) }()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
}

// stream flushes each piece, and stays open.
func stream(w http.ResponseWriter, r *http.Request, pieces func(func([]byte) bool)) {
	for piece := range pieces {
		_, _ = w.Write(piece)
		w.(http.Flusher).Flush()
	}
	<-r.Context().Done()
}

// socket answers each message with the body.
func socket(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	for err == nil {
		_, _, err = conn.ReadMessage()
		if err == nil {
			err = conn.WriteMessage(websocket.TextMessage, *body.Load())
		}
	}
}
