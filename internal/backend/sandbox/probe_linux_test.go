//go:build amd64 || arm64

package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// probes are the system calls that the test binary tries, when run as `probe NAME ARG`.
var probes = map[string]func(arg string) error{
	"tcp":      func(to string) error { _, err := net.Dial("tcp", to); return err },
	"udp":      func(to string) error { _, err := net.Dial("udp", to); return err },
	"unix":     func(to string) error { _, err := net.Dial("unix", to); return err },
	"listen":   func(string) error { _, err := net.Listen("tcp", "127.0.0.1:0"); return err },
	"own-unix": func(at string) error { _, _ = net.Listen("unix", at); _, err := net.Dial("unix", at); return err },
	"mptcp": func(string) error {
		_, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)
		return err
	},
	"pair": func(string) error {
		_, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		return err
	},
	"datagram": func(to string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("hello"), 0, &unix.SockaddrUnix{Name: to})
	},
	"truncate": func(path string) error { return os.Truncate(path, 0) },
	"signal":   func(string) error { return unix.Kill(os.Getppid(), 0) },
	"trace":    func(string) error { return unix.PtraceSeize(os.Getppid()) },
	"limit":    func(string) error { return unix.Prlimit(os.Getppid(), unix.RLIMIT_CPU, nil, &unix.Rlimit{}) },
	"memory":   func(string) error { _, err := os.Open(fmt.Sprintf("/proc/%d/mem", os.Getppid())); return err },
}

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "probe" {
		fmt.Print(probes[os.Args[2]](os.Args[3]))
		unix.Exit(0)
	}
	m.Run()
}

// probe gives the error that a probe met, or "<nil>".
func probe(t *testing.T, policy *sandbox.Policy, name, arg string) string {
	t.Helper()
	self, err := os.Executable()
	must.NoError(t, err)
	if policy != nil {
		policy = &sandbox.Policy{Read: append(sandbox.ForPrograms(nil, ""), self), Write: policy.Write}
	}
	var out strings.Builder
	exit, err := process.Run(t.Context(), process.Command{Argv: []string{self, "probe", name, arg}, Stdout: &out, Stderr: &out, Sandbox: policy})
	if exit != 0 || err != nil {
		t.Fatalf("%s: exit %d, %v: %s", name, exit, err, &out)
	}
	return out.String()
}

func wantDenied(t *testing.T, name, arg string) {
	t.Helper()
	got := probe(t, &sandbox.Policy{}, name, arg)
	if !strings.HasSuffix(got, "permission denied") && !strings.HasSuffix(got, "operation not permitted") {
		t.Errorf("%s %s: got %s", name, arg, got)
	}
}

func TestSystemCallsOnEachVersion(t *testing.T) {
	testenv.Slow(t)
	testenv.Sandbox(t)
	dir := tree(t, "file", "text")
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		must.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		return listener.Addr().String()
	}
	receive := func(network, address string) string {
		conn, err := net.ListenPacket(network, address)
		must.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn.LocalAddr().String()
	}
	tries := [][2]string{
		{"tcp", listen("tcp", "127.0.0.1:0")}, {"udp", receive("udp", "127.0.0.1:0")}, {"listen", ""},
		{"unix", listen("unix", filepath.Join(dir, "s"))}, {"unix", listen("unix", "@"+dir)},
		{"datagram", receive("unixgram", filepath.Join(dir, "d"))}, {"truncate", filepath.Join(dir, "file")}, {"limit", ""},
	}
	for _, try := range append(tries, [2]string{"signal"}) {
		if got := probe(t, nil, try[0], try[1]); got != "<nil>" {
			t.Errorf("%s fails with no sandbox: %s", try, got)
		}
	}
	for _, version := range []int{3, 4, 6, 9} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			sandbox.OnVersion(t, version)
			for _, try := range append(tries, [2]string{"mptcp"}, [2]string{"trace"}, [2]string{"memory"}) {
				wantDenied(t, try[0], try[1])
			}
			if version >= 6 {
				wantDenied(t, "signal", "")
			}
			own := &sandbox.Policy{Write: []string{t.TempDir()}}
			if got := probe(t, own, "pair", ""); got != "<nil>" {
				t.Errorf("a pair of sockets: %s", got)
			}
			if got := probe(t, own, "own-unix", filepath.Join(own.Write[0], "s")); (got == "<nil>") != (version >= 9) {
				t.Errorf("its own Unix socket: %s", got)
			}
		})
	}
}
