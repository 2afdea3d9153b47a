package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"
)

// drainTime is how long output is read once the program has ended. It runs out
// only when a process that could not be killed still holds the pipe.
const drainTime = time.Second

// streams connects a program's standard files to a command's reader and writers.
type streams struct {
	files   [3]*os.File // as the program gets them
	opened  []*os.File  // to close when it has ended
	outputs []*os.File  // our ends of its output pipes
	copying errgroup.Group
}

func (s *streams) open(c Command) (err error) {
	if s.files[0], err = s.input(c.Stdin); err != nil {
		return err
	}
	if s.files[1], err = s.output(c.Stdout); err != nil {
		return err
	}
	// One pipe keeps the two in order.
	if reflect.ValueOf(c.Stdout).Kind() == reflect.Pointer && c.Stdout == c.Stderr {
		s.files[2] = s.files[1]
		return nil
	}
	s.files[2], err = s.output(c.Stderr)
	return err
}

func (s *streams) null() (*os.File, error) {
	file, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	s.opened = append(s.opened, file)
	return file, err
}

func (s *streams) input(from io.Reader) (*os.File, error) {
	switch from := from.(type) {
	case nil:
		return s.null()
	case *os.File:
		return from, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, r, w)
	s.copying.Go(func() error {
		_, _ = io.Copy(w, from) // A program need not read its input.
		_ = w.Close()
		return nil
	})
	return r, nil
}

func (s *streams) output(to io.Writer) (*os.File, error) {
	switch to := to.(type) {
	case nil:
		return s.null()
	case *os.File:
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.opened, s.outputs = append(s.opened, w), append(s.outputs, r)
	s.copying.Go(func() error {
		defer r.Close()
		_, err := io.Copy(to, r)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// The time starts here, so that a slow writer loses nothing.
			_ = r.SetReadDeadline(time.Now().Add(drainTime))
			_, err = io.Copy(to, r)
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("reading the program's output: %w", err)
		}
		return nil
	})
	return w, nil
}

// close finishes copying, once the program has ended.
func (s *streams) close() error {
	for _, file := range s.opened {
		_ = file.Close()
	}
	for _, r := range s.outputs {
		// Windows has no deadlines on pipes, and there every process can be killed.
		_ = r.SetReadDeadline(time.Now())
	}
	return s.copying.Wait()
}
