package code

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func bash(t *testing.T, args arguments) pawl.Call {
	t.Helper()
	testenv.Sandbox(t)
	if args.Command == nil {
		args.Command = []string{testenv.Program(t, "bash")}
	}
	data, err := value.Marshal(args)
	if err != nil {
		t.Fatal(err)
	}
	return pawl.Call{Args: data, Dir: t.TempDir(), Env: []string{"PATH=/usr/bin:/bin"}}
}

func outcome(t *testing.T, call pawl.Call) result {
	t.Helper()
	out, err := run(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	return out.(result)
}

func TestResults(t *testing.T) {
	for name, c := range map[string]struct {
		args arguments
		want result
	}{
		"streams": {arguments{Code: `cat; echo "$0" >&2; exit 3`, Stdin: "a\x00b", File: "x.sh"}, result{3, "a\x00b", "x.sh\n", ""}},
		"files":   {arguments{Code: `echo kept >f; echo too >~/g; cat f ~/g; printf '\377'`}, result{0, "kept\ntoo\n\uFFFD", "", ""}},
		"time":    {arguments{Code: "echo begun; sleep 60 & sleep 60", Seconds: 1}, result{-1, "begun\n", "", "time"}},
		"output":  {arguments{Code: "yes"}, result{-1, strings.Repeat("y\n", maxOutputBytes/2), "", "output"}},
		"signal":  {arguments{Code: "kill -9 $$"}, result{-1, "", "", "signal"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := outcome(t, bash(t, c.args)); got != c.want {
				t.Errorf("got %.200v", got)
			}
		})
	}
}

// Each step works without the sandbox, so its failure is the sandbox's doing.
func TestConfined(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "machine.yaml"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	call := bash(t, arguments{Code: fmt.Sprintf(`pwd >&2; exec 2>/dev/null
		cat '%[1]s/machine.yaml' && echo read
		: >'%[1]s/new' && echo wrote
		(: <>/dev/tcp/127.0.0.1/%d) && echo connected`, dir, listener.Addr().(*net.TCPAddr).Port)})
	call.Dir = dir
	got := outcome(t, call)
	if _, err := os.Stat(strings.TrimSpace(got.Stderr)); got.Stdout != "" || !strings.HasSuffix(got.Stderr, "/work\n") || err == nil {
		t.Errorf("in the sandbox: %+v; of its folder afterwards: %v", got, err)
	}
	if call.NoSandbox = true; outcome(t, call).Stdout != "read\nwrote\nconnected\n" {
		t.Error("the steps fail even without the sandbox")
	}
}

func TestFailures(t *testing.T) {
	for want, args := range map[string]arguments{"can't start no-such-program": {Command: []string{"no-such-program"}}, "plain name": {File: "../x"}} {
		if _, err := run(t.Context(), bash(t, args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := run(ctx, bash(t, arguments{Code: "sleep 60"})); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past its state's timeout, a program gave %v", err)
	}
}
