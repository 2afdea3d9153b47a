package pawl_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/manual"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const module = "github.com/pawl/pawl"

// offline runs a program with no way to fetch a module.
func offline(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off", "GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=false", "PAWL_STORE=")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", argv, err, out, &stderr)
	}
	return string(out)
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

const ownCommandLine = `package main

import (
	"context"
	"os"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/cli"
)

func main() {
	os.Exit(cli.Main(pawl.NewFunc("greet", pawl.Read, func(_ context.Context, _ pawl.Call, args map[string]string) (string, error) {
		return "Good day, " + args["name"], nil
	})))
}
`

func TestAModuleOutsideTheCheckout(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	block := manual.Read(t, "docs/guides/go.md").First
	if lines := strings.Count(block("go"), "\n"); lines >= 40 {
		t.Errorf("the program has %d lines", lines)
	}
	checkout, err := os.Getwd()
	must.NoError(t, err)
	// It has pawl's own requirements, as `go mod tidy` would give it.
	mod := strings.Replace(read(t, "go.mod"), module, "example.com/hello", 1) +
		"\nrequire " + module + " v0.0.0\nreplace " + module + " => " + strconv.Quote(checkout) + "\n"
	dir := filepath.Dir(write(t, "go.mod", mod, "go.sum", read(t, "go.sum"), "main.go", block("go"), "machine.yaml", block("yaml"),
		"own/main.go", ownCommandLine, "input.json", `{"name": "Ann"}`))
	offline(t, dir, "go", "build", "-ldflags=-s -w", "-o", "bin/", "./...")
	expect(t, offline(t, dir, filepath.Join(dir, "bin", "hello")), "succeeded \"Hello, world\"\n")

	own := filepath.Join(dir, "bin", "own")
	out := offline(t, dir, own, "run", "machine.yaml", "--input", "input.json", "--json")
	expect(t, strings.Contains(out, `"result":"Good day, Ann"`), true,
		strings.Count(offline(t, dir, own, "runs", "--json"), `"succeeded"`), 2)
}

func TestTheRootLinksNoServerOrCluster(t *testing.T) {
	t.Parallel()
	deps := strings.Fields(offline(t, ".", "go", "list", "-deps", ".", "./pawltest"))
	expect(t, slices.Contains(deps, module+"/internal/core"), true)
	for _, dep := range deps {
		for _, heavy := range []string{
			"go.opentelemetry.io/otel/sdk/", "go.opentelemetry.io/otel/exporters/", "github.com/prometheus/",
			module + "/internal/serve/telemetry/", module + "/internal/serve/webhook/", module + "/internal/serve/server/",
			"go.temporal.io/", "github.com/jackc/", "github.com/danielgtaylor/huma/", "github.com/spf13/cobra/", "github.com/goccy/go-graphviz/",
			module + "/postgres/", module + "/builtin/", module + "/internal/backend/store/postgres/", module + "/internal/serve/cluster/",
			module + "/internal/serve/api/", module + "/internal/serve/web/", module + "/internal/serve/gateway/", module + "/internal/cli/",
		} {
			if strings.HasPrefix(dep+"/", heavy) {
				t.Errorf("importing pawl links %s", dep)
			}
		}
	}
}
