package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/testenv"
)

// waitLimit bounds every wait, so that a hang fails with a message.
const waitLimit = 2 * time.Minute

var (
	// bin holds pawl and the programs of testdata/programs.
	bin string
	// absentProvider stands in for every provider that a test has not set up itself.
	absentProvider *httptest.Server
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped: tests of the built binary are too slow for -short")
		return
	}
	var err error
	if bin, err = os.MkdirTemp("", "pawl-e2e"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(bin)
	absentProvider = httptest.NewServer(http.NotFoundHandler())
	defer absentProvider.Close()
	m.Run()
}

// build runs inside a test because only then does `go test` note which folders
// are listed, and so drop a cached result when pawl's source changes.
var build = sync.OnceValue(func() error {
	for _, source := range []string{"builtin", "cmd", "examples", "internal"} {
		err := filepath.WalkDir(filepath.Join(testenv.Root(), source), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	if _, err := os.ReadDir(testenv.Root()); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", bin,
		"../../../cmd/pawl", "./testdata/programs/stub", "./testdata/programs/orders", "./testdata/programs/mcpserver",
		"github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building pawl: %w\n%s", err, out)
	}
	return nil
})

func program(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(bin, name)
}

// environment has none of the developer's keys, servers or store.
func environment() []string {
	return []string{
		"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"TZ=UTC",
		"ANTHROPIC_BASE_URL=" + absentProvider.URL,
		"OPENAI_BASE_URL=" + absentProvider.URL,
		"DEEPSEEK_BASE_URL=" + absentProvider.URL,
		"OLLAMA_HOST=" + absentProvider.URL,
	}
}

// sharedMachine gives the text of testdata/machines/NAME.yaml.
func sharedMachine(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join("testdata", "machines", name+".yaml"))
}

// exitCode gives the status of a program that ended with err: -1 if by a signal.
func exitCode(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// countLines takes a missing file as empty.
func countLines(name string) (n int) {
	data, _ := os.ReadFile(name)
	for _, b := range data {
		if b == '\n' {
			n++
		}
	}
	return n
}
