//go:build amd64 || arm64

package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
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
	"tcp":  func(to string) error { _, err := net.Dial("tcp", to); return err },
	"udp":  echoOverUDP,
	"unix": func(to string) error { _, err := net.Dial("unix", to); return err },
	"own-tcp": func(at string) error {
		listener, err := net.Listen("tcp", at)
		if err == nil {
			_, err = net.Dial("tcp", listener.Addr().String())
		}
		return err
	},
	"interfaces": func(string) error {
		all, err := net.Interfaces()
		for _, i := range all {
			if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
				return fmt.Errorf("%s is up", i.Name)
			}
		}
		return err
	},
	"vsock":    func(string) error { _, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0); return err },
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

// echoOverUDP sends a datagram and waits for the answer.
func echoOverUDP(to string) error {
	conn, err := net.Dial("udp", to)
	if err != nil {
		return err
	} else if _, err := conn.Write([]byte("hello")); err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, 1))
	return err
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
		{"unix", listen("unix", filepath.Join(dir, "s"))},
		{"datagram", receive("unixgram", filepath.Join(dir, "d"))}, {"truncate", filepath.Join(dir, "file")}, {"limit", ""},
	}
	abstract := listen("unix", "@"+dir)
	for _, try := range append(tries, [2]string{"signal"}, [2]string{"unix", abstract}) {
		if got := probe(t, nil, try[0], try[1]); got != "<nil>" {
			t.Errorf("%s fails with no sandbox: %s", try, got)
		}
	}
	for _, version := range []int{3, 6, 9} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			sandbox.OnVersion(t, version)
			for _, try := range append(tries, [2]string{"mptcp"}, [2]string{"vsock"}, [2]string{"trace"}, [2]string{"memory"}) {
				wantDenied(t, try[0], try[1])
			}
			// In a network namespace the address does not even exist.
			if probe(t, &sandbox.Policy{}, "unix", abstract) == "<nil>" {
				t.Error("it reached an abstract socket outside")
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

func TestLoopbackIsTheProgramsOwn(t *testing.T) {
	testenv.Sandbox(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	defer listener.Close()
	echo, err := net.ListenPacket("udp", "127.0.0.1:0")
	must.NoError(t, err)
	defer echo.Close()
	go func() {
		for {
			_, from, err := echo.ReadFrom(make([]byte, 1))
			if err != nil {
				return
			}
			_, _ = echo.WriteTo([]byte("!"), from)
		}
	}()
	for name, host := range map[string]string{"tcp": listener.Addr().String(), "udp": echo.LocalAddr().String()} {
		if got := probe(t, nil, name, host); got != "<nil>" {
			t.Errorf("%s fails with no sandbox: %s", name, got)
		}
		if got := probe(t, &sandbox.Policy{}, name, host); got == "<nil>" {
			t.Errorf("%s reached the host's loopback", name)
		}
	}
	if exec.Command("unshare", "--net", "true").Run() != nil && exec.Command("unshare", "--net", "--map-root-user", "true").Run() != nil {
		wantDenied(t, "own-tcp", "127.0.0.1:0")
		t.Skip("this system allows no network namespace")
	}
	// The host's listener does not even take up the port.
	for _, try := range [][2]string{{"own-tcp", listener.Addr().String()}, {"own-tcp", "localhost:0"}, {"interfaces"}} {
		if got := probe(t, &sandbox.Policy{}, try[0], try[1]); got != "<nil>" {
			t.Errorf("%s: %s", try, got)
		}
	}
}
