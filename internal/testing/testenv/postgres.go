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
	return newPostgres(t, "off")
}

// DurablePostgres is [Postgres] with a server that flushes, for a benchmark.
func DurablePostgres(t testing.TB) string {
	t.Helper()
	return newPostgres(t, "on").Address
}

func newPostgres(t testing.TB, fsync string) *Server {
	t.Helper()
	s, password := newServer(t), rand.Text()
	must.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "password"), []byte(password), 0o644))
	s.runPostgres("initdb", "--username=postgres", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync")
	s.startPostgres(password, fsync)
	return s
}

// PostgresStandby starts a standby that streams from a [PostgresServer]. `SELECT pg_promote()` promotes it.
func PostgresStandby(t testing.TB, primary *Server) *Server {
	t.Helper()
	s := newServer(t)
	s.runPostgres("pg_basebackup", "--dbname", primary.Address, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	s.startPostgres(must.Value(pgconn.ParseConfig(primary.Address)).Password, "off")
	return s
}

// PostgresProgram gives the path of one of PostgreSQL's programs, from beside initdb.
func PostgresProgram(t testing.TB, name string) string {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(Program(t, "initdb"))
	must.NoError(t, err)
	return filepath.Join(filepath.Dir(initdb), name)
}

func (s *Server) postgresCommand(name string, args ...string) *exec.Cmd {
	cmd := s.program(PostgresProgram(s.t, name), append(args, "-D", filepath.Join(s.dir, "data"))...)
	must.NoError(s.t, asServer(cmd, s.dir))
	return cmd
}

func (s *Server) runPostgres(name string, args ...string) {
	s.t.Helper()
	if out, err := s.postgresCommand(name, args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", name, err, out)
	}
}

func (s *Server) startPostgres(password, fsync string) {
	s.t.Helper()
	s.command = func() *exec.Cmd {
		s.Address = "postgres://postgres:" + password + "@" + s.hostPort() + "/postgres?sslmode=disable"
		return s.postgresCommand("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "", "-c", "fsync="+fsync)
	}
	s.answers = func(ctx context.Context) bool {
		conn, err := pgconn.Connect(ctx, s.Address)
		return err == nil && conn.Close(ctx) == nil
	}
	s.Start()
}
