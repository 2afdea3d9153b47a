// Package script is the scripted model: it answers from a file of JSON Lines.
package script

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	maxLineBytes = value.MaxBytes
	maxFileBytes = 256 << 20
	// maxReplies bounds memory, of which a short line takes many times its length.
	maxReplies = 1_000_000
)

// script keeps no position. Each request says how far its run has come, so runs
// can share one script, and a resumed run continues where it was.
type script struct {
	file    string
	keyed   map[string][]line // by state
	unkeyed []line
	replies int
}

// Open reads a whole script. An error names the file, and the line if there is one.
func Open(file string) (model.Model, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("%s: can't read the script: %w; check the path after \"script:\"", file, errors.Unwrap(err))
	}
	defer f.Close()
	return read(file, f)
}

func read(file string, r io.Reader) (model.Model, error) {
	s := &script{file: file, keyed: map[string][]line{}}
	lines := bufio.NewReaderSize(text.LineFeeds(text.Reader(r)), 64<<10)
	for number, size := 1, 0; ; number++ {
		line, err := text.ReadLine(lines, maxLineBytes+len("\n"))
		switch size += len(line); {
		case errors.Is(err, bufio.ErrTooLong):
			return nil, fmt.Errorf("%s:%d: %w", file, number, errLongLine)
		case err != nil:
			return nil, fmt.Errorf("%s: can't read the script: %w", file, err)
		case len(line) == 0:
			return s, nil
		case size > maxFileBytes:
			return nil, fmt.Errorf("%s: the script is larger than the limit of %d MiB; split it", file, maxFileBytes>>20)
		}
		if err := s.add(bytes.TrimSuffix(line, []byte("\n"))); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, number, err)
		}
	}
}

// CheckLine says what is wrong with one line of a script.
func CheckLine(data []byte) error {
	_, err := parseLine(data)
	return err
}

func (s *script) add(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	s.replies++
	if s.replies > maxReplies {
		return fmt.Errorf("the script has more than the limit of %d replies; split it", maxReplies)
	}
	l, err := parseLine(data)
	switch {
	case err != nil:
		return err
	case l.state == "":
		s.unkeyed = append(s.unkeyed, l)
	default:
		s.keyed[l.state] = append(s.keyed[l.state], l)
	}
	return nil
}

// Ask gives a state its own lines in order, and then the next unkeyed line that
// no state has taken.
func (s *script) Ask(_ context.Context, request model.Request) model.Reply {
	own, had := s.keyed[request.State], request.Replies[request.State]
	if had < len(own) {
		return own[had].answer(request)
	}
	taken := 0
	for state, replies := range request.Replies {
		taken += max(0, replies-len(s.keyed[state]))
	}
	if taken < len(s.unkeyed) {
		return s.unkeyed[taken].answer(request)
	}
	return model.Reply{
		Stop:      model.Failed,
		Permanent: true,
		Error:     fmt.Sprintf("the script %q", s.file) + exhausted(request),
	}
}

func exhausted(request model.Request) string {
	return fmt.Sprintf(" is exhausted: no reply is left for the state %q; add a line", request.State)
}

// Exhausted reports whether a script gave reply because it had no line left for request.
func Exhausted(request model.Request, reply model.Reply) bool {
	return reply.Stop == model.Failed && strings.HasSuffix(reply.Error, exhausted(request))
}
