package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/backend/tool/mcptool"
)

// maxLineBytes leaves room for a client's answer to a request for sampling, with images.
const maxLineBytes = 16 << 20

// lines is a connection over a pair of streams, with one message on each line. The SDK's own
// ends at the first line that it can't read. This one answers it with an error, and goes on.
type lines struct {
	in       io.ReadCloser
	out      io.WriteCloser
	incoming chan jsonrpc.Message
	// ended is closed once nothing more will be read, and err then says why.
	ended, closed chan struct{}
	err           error
	closing       sync.Once

	// mu guards out, and the batches whose answers are not all in, by the ids that they await.
	mu      sync.Mutex
	batches map[jsonrpc.ID]*batch
}

// batch gathers the answers to a list of requests, which older versions of the protocol allow.
type batch struct {
	answers [][]byte
	awaited int
}

func newLines(in io.ReadCloser, out io.WriteCloser) *lines {
	return &lines{
		in: in, out: out, incoming: make(chan jsonrpc.Message),
		ended: make(chan struct{}), closed: make(chan struct{}), batches: map[jsonrpc.ID]*batch{},
	}
}

// Connect starts a goroutine that lasts until the input ends: a read of standard input can't be interrupted.
func (l *lines) Connect(context.Context) (mcp.Connection, error) {
	go func() {
		defer close(l.ended)
		for from := bufio.NewReader(l.in); l.err == nil; {
			l.err = l.readLine(from)
		}
	}()
	return l, nil
}

func (l *lines) readLine(from *bufio.Reader) error {
	buffer := mcptool.MessageBuffer{MaxBytes: maxLineBytes}
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) {
		var part []byte
		part, err = from.ReadSlice('\n')
		_, _ = buffer.Write(part)
	}
	line, whole := buffer.Bytes()
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	var parts []json.RawMessage
	switch {
	case !whole:
		l.refuse(line, fmt.Sprintf("the message is larger than the limit of %d MiB", maxLineBytes>>20))
	case len(line) == 0:
	case line[0] == '[' && json.Unmarshal(line, &parts) == nil && len(parts) > 0:
		l.receive(parts, &batch{})
	default:
		l.receive([]json.RawMessage{line}, nil)
	}
	return err
}

func (l *lines) receive(parts []json.RawMessage, together *batch) {
	var messages []jsonrpc.Message
	for _, part := range parts {
		if m, err := jsonrpc.DecodeMessage(part); err == nil {
			messages = append(messages, m)
		} else {
			l.refuse(part, "the message is not JSON-RPC, or is nested too deeply")
		}
	}
	if together != nil {
		l.await(messages, together)
	}
	for _, m := range messages {
		l.deliver(m)
	}
}

func (l *lines) await(messages []jsonrpc.Message, together *batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		if request, _ := m.(*jsonrpc.Request); request != nil && request.IsCall() && l.batches[request.ID] == nil {
			l.batches[request.ID] = together
			together.awaited++
		}
	}
}

func (l *lines) deliver(m jsonrpc.Message) {
	select {
	case l.incoming <- m:
	case <-l.closed:
	}
}

// refuse answers a message that can't be read. If it is itself an answer, the request fails.
func (l *lines) refuse(message []byte, why string) {
	top := gjson.ParseBytes(mcptool.Outline(message))
	id, _ := jsonrpc.MakeID(top.Get("id").Value())
	failure := &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: why}
	if !top.IsObject() {
		failure.Code = jsonrpc.CodeParseError
	}
	if id.IsValid() && (top.Get("result").Exists() || top.Get("error").Exists()) {
		l.deliver(&jsonrpc.Response{ID: id, Error: failure})
		return
	}
	data, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id.Raw(), "error": failure})
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.out.Write(append(data, '\n')) // If the client has gone, its input ends too.
}

func (l *lines) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case m := <-l.incoming:
		return m, nil
	case <-l.ended:
		return nil, l.err
	case <-l.closed:
		return nil, io.EOF
	}
}

func (l *lines) Write(ctx context.Context, m jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(m)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if answer, _ := m.(*jsonrpc.Response); answer != nil && l.batches[answer.ID] != nil {
		together := l.batches[answer.ID]
		delete(l.batches, answer.ID)
		together.answers = append(together.answers, data)
		if len(together.answers) < together.awaited {
			return nil
		}
		data = slices.Concat([]byte("["), bytes.Join(together.answers, []byte(",")), []byte("]"))
	}
	_, err = l.out.Write(append(data, '\n'))
	return err
}

func (l *lines) SessionID() string { return "" }

func (l *lines) Close() (err error) {
	l.closing.Do(func() {
		close(l.closed)
		err = errors.Join(l.in.Close(), l.out.Close())
	})
	return err
}
