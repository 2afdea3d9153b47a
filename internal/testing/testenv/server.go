package testenv

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
)

const (
	startsWithin = 2 * time.Minute
	// portTries allows for a free port being taken before the server has it.
	portTries = 3
)

// Server is a program on loopback that lasts as long as a test.
type Server struct {
	// Address is what its clients are given.
	Address string

	t       testing.TB
	dir     string
	port    int
	command func() *exec.Cmd
	// answers tries once to reach the server.
	answers func(context.Context) bool
	process *os.Process
	running context.Context
}

func newServer(t testing.TB) *Server {
	t.Helper()
	// Not t.TempDir, whose parent another user can't enter.
	dir, err := os.MkdirTemp("", "pawl-server-")
	s := &Server{t: t, dir: dir}
	must.NoError(s.t, err)
	t.Cleanup(func() {
		s.Stop()
		_ = os.RemoveAll(dir)
	})
	return s
}

func (s *Server) program(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "LC_ALL=C", "TZ=UTC"}
	return cmd
}

func (s *Server) hostPort() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

// Start starts the server, on the port and with the data that it had, if any.
func (s *Server) Start() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	must.NoError(s.t, err)
	defer log.Close()
	for try, anyPort := 0, s.port == 0; try < portTries; try++ {
		if anyPort {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			must.NoError(s.t, err)
			s.port = listener.Addr().(*net.TCPAddr).Port
			must.NoError(s.t, listener.Close())
		}
		cmd := s.command()
		cmd.Stdout, cmd.Stderr = log, log
		must.NoError(s.t, cmd.Start())
		running, ended := context.WithCancel(context.Background())
		go func() { _ = cmd.Wait(); ended() }()
		if s.process, s.running = cmd.Process, running; s.await() {
			return
		}
		s.Stop()
	}
	said, _ := os.ReadFile(log.Name())
	s.t.Fatalf("%s did not start:\n%s", s.command().Path, said)
}

func (s *Server) await() bool {
	ctx, cancel := context.WithTimeout(s.running, startsWithin)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if s.answers(ctx) {
			return true
		}
	}
	return false
}

// Stop ends the server abruptly, and waits until it has gone.
func (s *Server) Stop() {
	if s.process != nil {
		if s.process.Signal(syscall.SIGQUIT) != nil {
			_ = s.process.Kill()
		}
		<-s.running.Done()
	}
}
