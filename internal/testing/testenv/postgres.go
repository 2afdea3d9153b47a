package testenv

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pawl/pawl/internal/testing/must"
)

// Postgres gives the Address of a [PostgresServer].
func Postgres(t testing.TB) string {
	t.Helper()
	return PostgresServer(t).Address
}

// PostgresServer starts PostgreSQL, whose Address is the URL of its superuser. That
// takes about a second, so share it among subtests. It does not flush to disk: it
// survives its own crash, but not the host's.
func PostgresServer(t testing.TB) *Server {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(Program(t, "initdb"))
	s, password := newServer(t), rand.Text()
	must.NoError(s.t, err)
	must.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "password"), []byte(password), 0o644))
	command := func(name string, args ...string) *exec.Cmd {
		cmd := s.program(filepath.Join(filepath.Dir(initdb), name), append(args, "-D", filepath.Join(s.dir, "data"))...)
		must.NoError(s.t, asServer(cmd, s.dir))
		return cmd
	}
	if out, err := command("initdb", "--username=postgres", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	s.command = func() *exec.Cmd {
		s.Address = "postgres://postgres:" + password + "@" + s.hostPort() + "/postgres?sslmode=disable"
		return command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "", "-F")
	}
	s.answers = func(ctx context.Context) bool {
		conn, err := pgconn.Connect(ctx, s.Address)
		return err == nil && conn.Close(ctx) == nil
	}
	s.Start()
	return s
}
