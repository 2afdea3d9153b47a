package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// ErrNotFound reports a bare name that is in no folder of PATH.
var ErrNotFound = errors.New("it is not in PATH")

// Check says why the program could not be started, if it or its folder is missing.
func (c Command) Check() error {
	if _, err := c.path(); err != nil {
		return c.notStarted(err)
	}
	return nil
}

// path finds the program's file.
func (c Command) path() (string, error) {
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %s to run it in", dir)
	}
	name := c.Argv[0]
	if filepath.Base(name) == name {
		return LookPath(name, c.Env)
	}
	if !filepath.IsAbs(name) {
		// Join would resolve ".." without regard to symbolic links.
		name = dir + string(filepath.Separator) + name
	}
	path, err := exec.LookPath(name)
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return path, err
}

// LookPath finds a bare name in the PATH of env. It skips relative folders, so
// that a file in the working folder never stands in for a program.
func LookPath(name string, env []string) (string, error) {
	for _, dir := range filepath.SplitList(searchPath(env)) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", ErrNotFound
}

func searchPath(env []string) string {
	for _, entry := range slices.Backward(env) {
		name, list, _ := strings.Cut(entry, "=")
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return list
		}
	}
	return ""
}
