//go:build unix

package process

import (
	"bytes"
	"syscall"
	"testing"
)

func TestOutputHeldByAProcessBeyondReach(t *testing.T) {
	var s streams
	var out bytes.Buffer
	if err := s.open(Command{Stdout: &out}); err != nil {
		t.Fatal(err)
	}
	held, err := syscall.Dup(int(s.files[1].Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Close(held) }()
	_, _ = s.files[1].WriteString("all of it")
	if err := s.close(); err != nil || out.String() != "all of it" {
		t.Errorf("got %q, %v", &out, err)
	}
}
