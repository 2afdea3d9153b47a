package patch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pawl/pawl"
)

// The names are fixed, so that no argument can aim this at a user's folder.
const sampleFiles, sampleRepo = "sample", "sample-repo"

// sample makes a repository to try the tools on, unless its name is taken. It is
// built in a new folder, which takes that name only when it is whole.
func sample(ctx context.Context, call pawl.Call, _ struct{}) (string, error) {
	target := absolute(call.Dir, sampleRepo)
	if exists(target) {
		return sampleRepo, nil
	}
	draft := target + "-" + shortHash(call.ID)
	if err := os.RemoveAll(draft); err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := os.CopyFS(draft, os.DirFS(absolute(call.Dir, sampleFiles))); err != nil {
		return "", fmt.Errorf("copying the folder %s, which `pawl init patch` writes: %w", sampleFiles, err)
	}
	g := newGit(draft, call.Env).with("GIT_DIR="+filepath.Join(draft, ".git"), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if err := g.checkVersion(ctx); err != nil {
		return "", err
	}
	g, _, err := g.withoutUserPrograms(ctx)
	if err != nil {
		return "", err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=main"},
		{"add", "--all", "--force"},
		{"commit", "--quiet", "--no-gpg-sign", "--message=Add the sample"},
	} {
		if _, err := g.set("gc.auto", "0", "maintenance.auto", "false").run(ctx, "", args...); err != nil {
			return "", err
		}
	}
	if err := os.Rename(draft, target); err != nil && !exists(target) {
		return "", err
	}
	return sampleRepo, nil
}
