package tofu

import (
	"errors"
	"io"
	"os"
	"runtime"
)

// planCopy is a private copy of a plan's checked bytes. tofu is given only this, so
// what happens to the saved plan after the check makes no difference.
type planCopy struct {
	file *os.File
	// path is the name by which tofu opens it, when given stdin as its standard input.
	path  string
	stdin io.Reader
}

// copyPlan copies plan into dir. On Linux the copy has no name there, so it can't be
// replaced, and a crash doesn't leave it behind.
func copyPlan(dir string, plan []byte) (*planCopy, error) {
	file, err := os.CreateTemp(dir, "tmp-")
	if err != nil {
		return nil, err
	}
	p := &planCopy{file: file, path: file.Name()}
	if runtime.GOOS == "linux" {
		p.path, p.stdin = "/proc/self/fd/0", file
		err = os.Remove(file.Name())
	}
	if err == nil {
		_, err = file.Write(plan)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return p, nil
}

// release closes the copy, and removes it if it has a name.
func (p *planCopy) release() {
	_ = p.file.Close()
	if p.stdin == nil {
		_ = os.Remove(p.path)
	}
}
