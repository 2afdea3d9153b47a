//go:build unix

package process_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestAWatchdogServesTheNextProgramUnlessItHasBeenEnded(t *testing.T) {
	runs := filepath.Join(t.TempDir(), "runs")
	watchdogOfARun := func() int {
		var out strings.Builder
		must.Value(process.Run(t.Context(), process.Command{Argv: []string{"/bin/sh", "-c", `echo >>"$0"; printf $PPID`, runs}, Stdout: &out}))
		return must.Value(strconv.Atoi(out.String()))
	}
	first := watchdogOfARun()
	if second := watchdogOfARun(); second != first {
		t.Errorf("the watchdog %d was idle, and %d was used", first, second)
	}
	must.NoError(t, syscall.Kill(first, syscall.SIGKILL))
	if third := watchdogOfARun(); third == first {
		t.Errorf("the watchdog %d was killed, and was used", first)
	}
	if lines := len(must.Value(os.ReadFile(runs))); lines != 3 {
		t.Errorf("three commands ran %d times", lines)
	}
}
