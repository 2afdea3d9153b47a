// Package testenv finds what tests need from outside the repository.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/backend/sandbox"
)

// Root is the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// slowPrograms take a large part of a second, or more, to start.
var slowPrograms = []string{"chromium", "initdb", "mcp-server-everything", "mcp-server-filesystem", "temporal", "terraform", "tofu"}

// Program returns the path of a program. Without it the test is skipped, or
// fails when CI=true. A test that needs a slow program is skipped under -short.
func Program(t testing.TB, name string) string {
	t.Helper()
	if slices.Contains(slowPrograms, name) {
		Slow(t)
	}
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s: %v", name, err)
	}
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}

// Data returns the path of a set of outside data, which lies in ../shared/data
// beside the repository. Without it, or under -short, the test is skipped.
func Data(t testing.TB, name string) string {
	t.Helper()
	Slow(t)
	path := filepath.Join(Root(), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the outside data %s is not in ../shared/data", name)
	}
	return path
}

// Sandbox skips a test where there can be no sandbox. On Linux it fails when CI=true.
func Sandbox(t testing.TB) {
	t.Helper()
	err := sandbox.Available()
	if err != nil && os.Getenv("CI") == "true" && runtime.GOOS == "linux" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip(err)
	}
}
