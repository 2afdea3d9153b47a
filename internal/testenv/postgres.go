package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	postgresStartsWithin = time.Minute
	// portTries allows for a free port being taken before the server has it.
	portTries = 3
)

// Postgres starts a PostgreSQL server on loopback that lasts as long as the test, and
// gives the URL of its superuser. That takes about a second, so share it among subtests.
// It does not flush to disk: it survives its clients' crashes, not its own.
func Postgres(t testing.TB) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	initdb, err := filepath.EvalSymlinks(Program(t, "initdb"))
	check(err)
	// Not t.TempDir, whose parent another user can't enter.
	dir, err := os.MkdirTemp("", "pawl-postgres-")
	check(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	password := rand.Text()
	check(os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644))
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(initdb), name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"}
		check(asServer(cmd, dir))
		return cmd
	}
	if out, err := command("initdb", "--username=postgres", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	check(err)
	defer log.Close()
	for range portTries {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(err)
		port := listener.Addr().(*net.TCPAddr).Port
		check(listener.Close())
		server := command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "", "-F")
		server.Stdout, server.Stderr = log, log
		check(server.Start())
		running, ended := context.WithCancel(context.Background())
		go func() { _ = server.Wait(); ended() }()
		t.Cleanup(func() {
			if server.Process.Signal(os.Interrupt) != nil {
				_ = server.Process.Kill()
			}
			<-running.Done()
		})
		if url := fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/postgres?sslmode=disable", password, port); answers(running, url) {
			return url
		}
	}
	said, _ := os.ReadFile(log.Name())
	t.Fatalf("PostgreSQL did not start:\n%s", said)
	return ""
}

func answers(ctx context.Context, url string) bool {
	ctx, cancel := context.WithTimeout(ctx, postgresStartsWithin)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if conn, err := pgconn.Connect(ctx, url); err == nil {
			return conn.Close(ctx) == nil
		}
	}
	return false
}
