package scratch

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestASweepRemovesOnlyWhatNobodyHolds(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	dead, live := must.Value(New("key", "tree")), must.Value(New("key"))
	defer live.Remove()
	must.NoError(t, dead.lock.Close())
	Sweep()
	if left := must.Value(filepath.Glob(filepath.Join(os.TempDir(), "*"))); !slices.Equal(left, []string{live.dir}) {
		t.Errorf("%v is left, where %s is in use", left, live.dir)
	}
}
