package testenv

import (
	"context"
	"net"
	"os/exec"
	"strconv"
	"testing"
)

// Temporal starts Temporal's development server with more flags, if any. Unless they
// name a --db-filename, it forgets everything when it stops.
func Temporal(t testing.TB, flags ...string) *Server {
	t.Helper()
	temporal, s := Program(t, "temporal"), newServer(t)
	s.command = func() *exec.Cmd {
		s.Address = s.hostPort()
		cmd := s.program(temporal, append([]string{"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", strconv.Itoa(s.port), "--log-level", "error"}, flags...)...)
		endWithTests(cmd)
		return cmd
	}
	s.answers = func(ctx context.Context) bool {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Address)
		return err == nil && conn.Close() == nil && s.program(temporal, "operator", "namespace", "describe", "-n", "default", "--address", s.Address).Run() == nil
	}
	s.Start()
	return s
}
