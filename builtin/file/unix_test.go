//go:build unix

package file

import (
	"syscall"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestANamedPipeBlocksNothing(t *testing.T) {
	p := newProject(t)
	must.NoError(p.t, syscall.Mkfifo(p.path("files/pipe"), 0o644))
	p.fails("read", args{"path": "pipe"}, "not a regular file")
	p.fails("list", args{"path": "pipe"}, "not a folder")
	p.fails("list", args{"dir": "files/pipe"}, "the folder given as dir")
	p.fails("write", args{"path": "pipe", "text": "x"}, "only a regular file")
	p.gives("search", args{"text": "x"}, `{"found":{"x":{".":{"matches":[],"more":false,"skipped":1}}}}`)
}
