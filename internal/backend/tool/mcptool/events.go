package mcptool

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// events passes a stream of server-sent events through a wire. What is read from
// it is the same stream, with the messages that the SDK should see.
type events struct {
	io.Closer
	from  *bufio.Reader
	wire  *wire
	ready bytes.Buffer
	err   error
}

func newEvents(body io.ReadCloser, w *wire) *events {
	return &events{Closer: body, from: bufio.NewReader(body), wire: w}
}

func (e *events) Read(p []byte) (int, error) {
	for e.ready.Len() == 0 {
		if e.err != nil {
			return 0, e.err
		}
		e.forward(e.next())
	}
	return e.ready.Read(p)
}

type event struct {
	name, id, retry string
	data            MessageBuffer
}

func (e *events) next() *event {
	var next event
	for e.err == nil {
		var start []byte
		start, e.err = e.from.ReadSlice('\n')
		if len(bytes.TrimRight(start, "\r\n")) == 0 {
			break
		}
		field, text, _ := bytes.Cut(start, []byte(":"))
		rest := io.Discard
		switch string(field) {
		case "data":
			rest = &next.data
			_, _ = rest.Write(text)
		case "event":
			next.name = string(bytes.TrimSpace(text))
		case "id":
			next.id = string(bytes.TrimSpace(text))
		case "retry":
			next.retry = string(bytes.TrimSpace(text))
		}
		for errors.Is(e.err, bufio.ErrBufferFull) {
			text, e.err = e.from.ReadSlice('\n')
			_, _ = rest.Write(text)
		}
	}
	return &next
}

func (e *events) forward(next *event) {
	// The id of an event that was cut off would make a resumed stream skip it.
	if next.id != "" && e.err == nil {
		fmt.Fprintf(&e.ready, "id: %s\n", next.id)
	}
	if next.retry != "" && e.err == nil {
		fmt.Fprintf(&e.ready, "retry: %s\n", next.retry)
	}
	if next.name == "" || next.name == "message" {
		if m := e.wire.receive(next.data.message()); m != nil {
			data, _ := jsonrpc.EncodeMessage(m) // Its parts have been parsed.
			fmt.Fprintf(&e.ready, "data: %s\n", data)
		}
	}
	if e.ready.Len() > 0 {
		e.ready.WriteByte('\n')
	}
}
