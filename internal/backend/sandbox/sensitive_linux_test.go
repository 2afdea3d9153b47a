//go:build amd64 || arm64

package sandbox_test

import (
	"archive/zip"
	"compress/gzip"
	"database/sql"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestSensitiveFilesBesideTheMachine(t *testing.T) {
	testenv.Sandbox(t)
	const begin = "-----BEGIN PRIVATE KEY-----"
	body := strings.Repeat("A", 64)
	sensitive := []string{
		".env", "x", ".git/config", "x", "deep/er/.npmrc", "x", "prod.env", "x", "settings", "x",
		"deploy", begin + "\r\n" + body, "account.json", `{"private_key": "` + begin + `\n` + body + `"}`, "tls.KEY", "x",
		"store.tgz", "x", "store.tar.gz", "x", "dump.sql", "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n",
		"snap.gz", gzipped(t, "--\n-- PostgreSQL database dump\n"), "all.zip", zipped(t, ".pawl/pawl.db"),
		"backups/monday", "x", "backup-2026.json", "x", "key.der", "x", "runs.db.gz", "x", "notes.bak", "x", "all.sql", "--\n-- PostgreSQL database dump\n",
	}
	ordinary := []string{
		"rows.csv.gz", gzipped(t, "a,b\n"), "report.docx", zipped(t, "_rels/.rels"),
		"notes", "x", "backup.sh", "x", "ca.pem", "-----BEGIN CERTIFICATE-----\n" + body, "scan.py", `if "` + begin + `" in text:`,
		".venv/pyvenv.cfg", "x", "node_modules/.bin/tool", "x", ".eslintrc", "x", "certs/test.key", "x",
	}
	dir := tree(t, append(append(sensitive, ordinary...), ".secret", "->settings")...)
	must.NoError(t, os.Link(dir+"/.env", dir+"/linked.txt"))
	sensitive = append(sensitive, "linked.txt", "")
	other, err := store.Open(t.Context(), dir+"/deep/other")
	must.NoError(t, err)
	defer other.Close()
	shop, err := sql.Open("sqlite", dir+"/shop.db")
	must.NoError(t, err)
	defer shop.Close()
	_, err = shop.Exec("PRAGMA locking_mode = EXCLUSIVE; CREATE TABLE orders (id)")
	must.NoError(t, err)

	script, want := "for f in deep/other deep/other-wal shop.db", "shop.db"
	for i := 0; i < len(sensitive); i += 2 {
		script += " " + sensitive[i]
	}
	for i := 0; i < len(ordinary); i += 2 {
		script, want = script+" "+ordinary[i], want+" "+ordinary[i]
	}
	policy := sandbox.Policy{Read: []string{dir, dir + "/.eslintrc", dir + "/certs"}, MachineDir: dir}
	wantScripts(t, dir, policy, map[string]string{
		"printf read:; " + script + `; do test -e $f || echo missing; cat $f >/dev/null 2>&1 && printf ' %s' $f; done`: "read: " + want,
	})

	// The search has looked into shop.db, and must not have dropped this process's lock on it.
	file, err := os.Open(dir + "/shop.db")
	must.NoError(t, err)
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if must.NoError(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock)); lock.Type == unix.F_UNLCK {
		t.Error("the database's lock is gone")
	}
}

func TestWhatIsOmittedCanBeNamed(t *testing.T) {
	testenv.Sandbox(t)
	dir := tree(t, "a", "alpha", "repo/b", "beta", "repo/deps/c", "gamma")
	wantScripts(t, dir, sandbox.Policy{Read: []string{dir, dir + "/repo/deps"}, Omit: []string{dir + "/repo"}},
		map[string]string{"cat a repo/deps/c": "alphagamma", "cat repo/b": denied})
}

func TestJavaIsToldOfTheTemporaryFolder(t *testing.T) {
	env := sandbox.Environment([]string{"JAVA_TOOL_OPTIONS=-Xmx1g"}, "/a b")
	if got := sandbox.Getenv(env, "JAVA_TOOL_OPTIONS"); got != `-Djava.io.tmpdir="/a b" -Xmx1g` {
		t.Errorf("got %q", got)
	}
}

func gzipped(t *testing.T, content string) string {
	var file strings.Builder
	w := gzip.NewWriter(&file)
	must.Value(io.WriteString(w, content))
	must.NoError(t, w.Close())
	return file.String()
}

func zipped(t *testing.T, member string) string {
	var file strings.Builder
	w := zip.NewWriter(&file)
	must.Value(w.Create(member))
	must.NoError(t, w.Close())
	return file.String()
}
