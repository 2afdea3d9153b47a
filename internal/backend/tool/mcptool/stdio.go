package mcptool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/process"
)

// program is a server that pawl runs, as a connection for the SDK.
type program struct {
	wire     *wire
	stdin    *os.File
	kill     context.CancelFunc
	incoming chan jsonrpc.Message
	outgoing chan line
	// closed is closed, by hangUp, when the SDK has stopped reading.
	closed chan struct{}
	hangUp func()

	// ended is closed when no process is left. The fields below are then set.
	ended    chan struct{}
	err      error
	consumed int64 // bytes that it took from its standard input
}

type line struct {
	data     []byte
	exchange *exchange
}

func start(server Server, w *wire) (*program, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	p := &program{
		wire: w, stdin: ours, kill: kill,
		incoming: make(chan jsonrpc.Message), outgoing: make(chan line),
		closed: make(chan struct{}), ended: make(chan struct{}),
	}
	p.hangUp = sync.OnceFunc(func() { close(p.closed) })
	w.answerOn(p)
	go p.run(ctx, server, theirs)
	return p, nil
}

func (p *program) run(ctx context.Context, server Server, stdin *os.File) {
	defer close(p.ended)
	defer stdin.Close()
	written := make(chan int64)
	go func() { written <- p.writeOutgoing(ctx) }()

	stdout := &lines{to: p}
	exit, err := process.Run(ctx, process.Command{
		Argv: server.Argv, Dir: server.Dir, Env: server.Env, Stdin: stdin, Stdout: stdout, Stderr: p.wire,
	})
	stdout.flush()
	if p.err = err; err == nil {
		p.err = fmt.Errorf("%s exited with status %d", server.Argv[0], exit)
	}

	p.kill()
	_ = p.stdin.Close()
	unread, err := io.Copy(io.Discard, stdin)
	p.consumed = <-written
	if err == nil {
		p.consumed -= unread
	}
}

// writeOutgoing writes the callers' messages, so that none is blocked by a program that doesn't read.
func (p *program) writeOutgoing(ctx context.Context) (written int64) {
	for {
		select {
		case next := <-p.outgoing:
			if next.exchange != nil {
				next.exchange.endOffset.Store(written + int64(len(next.data)))
			}
			n, _ := p.stdin.Write(append(next.data, '\n')) // It fails only once stdin is closed.
			written += int64(n)
		case <-ctx.Done():
			return written
		}
	}
}

// neverArrived reports whether the program has ended with a request still in its pipe.
// That tells a server which died just before a call from one which died during it.
func (p *program) neverArrived(x *exchange) bool {
	return isClosed(p.ended) && p.consumed < x.endOffset.Load()
}

// stop returns when no process is left. The program is given grace to exit by itself.
func (p *program) stop(grace time.Duration) {
	defer p.hangUp()
	if grace > 0 {
		_ = p.stdin.Close()
		select {
		case <-p.ended:
		case <-time.After(grace):
		}
	}
	p.kill()
	<-p.ended
}

func (p *program) Connect(context.Context) (mcp.Connection, error) { return p, nil }
func (p *program) SessionID() string                               { return "" }

func (p *program) Close() error {
	p.hangUp()
	return nil
}

func (p *program) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case m := <-p.incoming:
		return m, nil
	case <-p.ended:
		return nil, p.err
	case <-p.closed:
		return nil, errors.New("the connection is closed")
	}
}

func (p *program) Write(ctx context.Context, m jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	next := line{data: data}
	if x := exchangeIn(ctx); p.wire.expect(x, m) {
		next.exchange = x
	}
	select {
	case p.outgoing <- next:
		if next.exchange != nil {
			next.exchange.sent.Store(true)
		}
		return nil
	case <-p.ended:
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lines splits a program's standard output into messages. Any other line, such
// as a banner, joins the log.
type lines struct {
	to     *program
	buffer MessageBuffer
}

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		_, _ = l.buffer.Write(part)
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	m := l.buffer.message()
	if m == nil || m.ID == nil && m.Error != nil {
		_, _ = l.to.wire.Write(l.buffer.data)
	}
	l.buffer = MessageBuffer{}
	if forward := l.to.wire.receive(m); forward != nil {
		select {
		case l.to.incoming <- forward:
		case <-l.to.closed:
		}
	}
}
