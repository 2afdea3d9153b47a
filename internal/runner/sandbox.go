package runner

import (
	"fmt"
	"path/filepath"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/lang/machine"
)

// policy is what the machine in dir lets an exec tool touch, or nil if the tool runs
// with no sandbox.
func (h *Host) policy(t *machine.Tool, dir string) *sandbox.Policy {
	if t.Sandbox == nil || sandbox.Disabled(h.getenv) {
		return nil
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	fromDir := func(paths []string) (absolute []string) {
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				// Not Join, which would resolve ".." without regard to symbolic links.
				path = dir + string(filepath.Separator) + path
			}
			absolute = append(absolute, path)
		}
		return absolute
	}
	return &sandbox.Policy{Read: append(fromDir(t.Sandbox.Read), dir), Write: fromDir(t.Sandbox.Write), Hide: h.Hide}
}

// checkSandbox says why a tool that needs a sandbox can't have it.
func (h *Host) checkSandbox(t *machine.Tool, dir string) error {
	if t.Sandbox == nil && !h.Funcs[t.Func].Sandboxed || sandbox.Disabled(h.getenv) {
		return nil
	}
	err := sandbox.Available()
	if err == nil && t.Sandbox != nil {
		err = h.policy(t, dir).Check()
	}
	if err != nil {
		return fmt.Errorf("the tool %s can't be used: %w", t.Name, err)
	}
	return nil
}
