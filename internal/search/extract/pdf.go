package extract

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// A PDF can make its parser loop, or ask for any amount of memory, and Go can't stop a
// goroutine that does either. So each PDF is read by a process of its own: this program
// again, with readerName as its whole argv.
const readerName = "pdf-reader"

// pdfLimits is what reading one PDF may cost.
type pdfLimits struct {
	Time        time.Duration
	MemoryBytes uint64
}

type pdfRequest struct {
	Limits pdfLimits
	File   []byte
}

type pdfReply struct {
	Document Document
	// Problem says why there is no document.
	Problem string
	// TimedOut says that the reader passed its limit of time.
	TimedOut bool
}

// ErrNotRead is wrapped by an error that may be the host's fault, and not the file's: the
// reader could not start, or ran out of time.
var ErrNotRead = errors.New("the PDF reader did not finish")

var errTimedOut = errors.New("timed out")

var errDamagedPDF = errors.New("it is damaged, or is a kind of PDF that can't be read; print it to a new PDF")

// PDF reads the text that a PDF draws, in the order in which it is drawn. It gives up
// after a minute, or at 1 GiB of memory.
func PDF(ctx context.Context, data []byte) (Document, error) {
	return runReader(ctx, pdfRequest{pdfLimits{time.Minute, 1 << 30}, data})
}

func runReader(ctx context.Context, request pdfRequest) (Document, error) {
	program, err := os.Executable()
	if err != nil {
		return Document{}, fmt.Errorf("%w: %w", ErrNotRead, err)
	}
	var input bytes.Buffer
	if err := gob.NewEncoder(&input).Encode(request); err != nil {
		return Document{}, err
	}
	cmd := exec.CommandContext(ctx, program)
	cmd.Args, cmd.Env, cmd.Stdin = []string{readerName}, []string{}, &input
	output, err := cmd.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return Document{}, fmt.Errorf("%w: %w", ErrNotRead, err)
	}
	var reply pdfReply
	if gob.NewDecoder(bytes.NewReader(output)).Decode(&reply) != nil {
		return Document{}, errDamagedPDF // The parser panics on what it doesn't understand.
	} else if reply.TimedOut {
		return Document{}, fmt.Errorf("%w within the limit of %g seconds; split the file", ErrNotRead, request.Limits.Time.Seconds())
	} else if reply.Problem != "" {
		return Document{}, errors.New(reply.Problem)
	}
	return reply.Document, nil
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == readerName {
		out := os.Stdout
		os.Stdout = os.Stderr // The parser prints remarks, which must not mix with the reply.
		serveRequest(os.Stdin, out)
	}
}

// serveRequest replies to one request and ends the process. The process holds itself to
// the limits, so it ends even if its parent has been killed.
func serveRequest(in io.Reader, out io.Writer) {
	var request pdfRequest
	if gob.NewDecoder(in).Decode(&request) != nil {
		os.Exit(1)
	}
	var once sync.Once
	finish := func(d Document, err error) {
		once.Do(func() {
			reply := pdfReply{Document: d, TimedOut: errors.Is(err, errTimedOut)}
			if err != nil {
				reply.Problem = err.Error()
			}
			_ = gob.NewEncoder(out).Encode(reply) // There may be nobody left to tell.
			os.Exit(0)
		})
	}
	debug.SetMaxStack(64 << 20)
	debug.SetTraceback("none")
	go func() { finish(Document{}, request.Limits.waitUntilPassed()) }()
	finish(parsePDF(request.File))
}

// waitUntilPassed returns when this process passes a limit, and says which.
func (l pdfLimits) waitUntilPassed() error {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for deadline := time.Now().Add(l.Time); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		metrics.Read(memory)
		if memory[0].Value.Uint64() > l.MemoryBytes {
			return fmt.Errorf("reading it needs more than the limit of %d MiB of memory; split it", l.MemoryBytes>>20)
		}
	}
	return errTimedOut
}
