//go:build unix

package process_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// scriptVariable makes the test binary a parent that runs one script.
const scriptVariable = "PROCESS_TEST_SCRIPT"

func TestMain(m *testing.M) {
	script := os.Getenv(scriptVariable)
	if script == "" {
		os.Exit(m.Run())
	}
	c := shell(script)
	c.Stdout, c.Signal, c.Grace = os.Stdout, syscall.SIGTERM, time.Minute
	_, _ = os.Stdout.WriteString("starting\n")
	_, _ = process.Run(context.Background(), c)
}

// family is a script that leaves descendants with its standard output open, and
// then prints "ready".
func family(t *testing.T) string {
	script := "sleep 600 & (sleep 600 &); "
	if runtime.GOOS == "linux" {
		// A daemon, in a session of its own and with a child. The $(…) waits for it.
		script += "exec 3>&1; x=$(" + testenv.Program(t, "setsid") + " sh -c 'exec >&3; sleep 600 & wait' &); "
	}
	return script + "echo ready; "
}

// witness is a pipe that ends when every process that holds it has.
type witness struct {
	*bufio.Reader
	w *os.File
}

func newWitness(t *testing.T) witness {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	_ = r.SetReadDeadline(time.Now().Add(30 * time.Second))
	return witness{bufio.NewReader(r), w}
}

func (w witness) await(t *testing.T, want string) {
	if line, err := w.ReadString('\n'); line != want+"\n" {
		t.Errorf("got %q (%v), want %q", line, err, want)
	}
}

// rest is what else is written before the last holder ends.
func (w witness) rest(t *testing.T) string {
	t.Helper()
	_ = w.w.Close()
	rest, err := io.ReadAll(w)
	if err != nil {
		t.Fatalf("a descendant is still running: %v", err)
	}
	return string(rest)
}

func TestNoDescendantOutlivesAnExit(t *testing.T) {
	w, c := newWitness(t), shell(family(t))
	c.Stdout = w.w
	if exit, err := process.Run(t.Context(), c); exit != 0 || err != nil {
		t.Fatalf("exit %d, error %v", exit, err)
	}
	w.await(t, "ready")
	w.rest(t)
}

func TestGrandchildHoldingOutputIsGoneOnReturn(t *testing.T) {
	pid, err := strconv.Atoi(strings.TrimSpace(output(t, shell("sleep 600 & echo $!"))))
	if err != nil {
		t.Fatal(err)
	}
	// Elsewhere the system reaps it, in its own time.
	if runtime.GOOS == "linux" && syscall.Kill(pid, 0) == nil {
		t.Error("the grandchild exists")
	}
}

func TestNoDescendantOutlivesTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	w, c := newWitness(t), shell(family(t)+"wait")
	c.Stdout = w.w
	go func() {
		w.await(t, "ready")
		cancel()
	}()
	if _, err := process.Run(ctx, c); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	<-ctx.Done()
	w.rest(t)
}

func TestKilledWatchdogEndsTheGroup(t *testing.T) {
	w, c := newWitness(t), shell("sleep 600 & sleep 0.5; kill -KILL $PPID; wait")
	c.Stdout = w.w
	_, err := process.Run(t.Context(), c)
	if _, notStarted := errors.AsType[*process.StartError](err); err == nil || notStarted {
		t.Errorf("got %v", err)
	}
	w.rest(t)
}

// startParent runs script from another process, and returns what kills that
// process and its whole group.
func startParent(t *testing.T, w witness, script string) (kill func()) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	parent := exec.CommandContext(t.Context(), self)
	parent.Env = append(os.Environ(), scriptVariable+"="+script)
	parent.Stdout, parent.SysProcAttr = w.w, &syscall.SysProcAttr{Setpgid: true}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	w.await(t, "starting")
	return func() {
		_ = syscall.Kill(-parent.Process.Pid, syscall.SIGKILL)
		_ = parent.Wait()
	}
}

func TestNoDescendantOutlivesAKilledParent(t *testing.T) {
	w := newWitness(t)
	kill := startParent(t, w, "trap 'echo saved; exit' TERM; "+family(t)+"wait")
	w.await(t, "ready")
	kill()
	if got := w.rest(t); got != "saved\n" {
		t.Errorf("the program had no grace: it printed %q", got)
	}
}

func TestParentKilledWhileStarting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		w := newWitness(t)
		kill := startParent(t, w, "exec sleep 600")
		time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond)
		kill()
		w.rest(t)
	}
}
