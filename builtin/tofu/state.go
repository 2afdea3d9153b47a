package tofu

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/internal/backend/process"
)

// stateChange says how the state after an apply compares with the state before it.
type stateChange int

const (
	stateUnreadable stateChange = iota
	stateUnchanged
	stateChanged
)

func compareStates(before, after []byte) stateChange {
	switch {
	case before == nil || after == nil:
		return stateUnreadable
	case slices.Equal(before, after):
		return stateUnchanged
	default:
		return stateChanged
	}
}

// stateDigest gives a digest of the state that a plan is for, as it is now. It gives nil if
// that can't be read, as when the module has been edited since, which must not stop an apply.
func (m *module) stateDigest(ctx context.Context, record *planRecord) []byte {
	if record == nil {
		return nil
	}
	scratch, err := m.plans.newScratch()
	if err != nil {
		return nil
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	unlock, err := m.lockDataDir(ctx)
	if err != nil {
		return nil
	}
	defer unlock()
	// A later plan may have left another backend in the data folder.
	if m.writeBackend(record.Backend) != nil || os.WriteFile(filepath.Join(scratch, variablesFile), record.Variables, 0o600) != nil {
		return nil
	}
	return m.pullState(ctx, scratch)
}

// pullState gives a digest of what `state pull` prints, or nil if that fails.
func (m *module) pullState(ctx context.Context, scratch string) []byte {
	command := m.command(nil, "state", "pull")
	if m.program == "tofu" { // Only OpenTofu lets a backend depend on variables.
		command.Argv = append(command.Argv, m.varFileFlag(scratch))
	}
	digest := sha256.New()
	command.Stdout = digest
	if exit, err := process.Run(ctx, command); err != nil || exit != 0 {
		return nil
	}
	return digest.Sum(nil)
}
