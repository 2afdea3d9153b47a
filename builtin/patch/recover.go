package patch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/pawl/pawl"
)

type recoverArgs struct {
	Args   commitArgs `json:"args"`
	CallID string     `json:"call_id"`
}

type recovered struct {
	Outcome string     `json:"outcome"`
	Result  *committed `json:"result,omitzero"`
}

func recoverCommit(ctx context.Context, call pawl.Call, args recoverArgs) (recovered, error) {
	committing.Lock()
	defer committing.Unlock()
	call.ID = args.CallID
	t, err := begin(ctx, call, args.Args)
	if err != nil {
		return recovered{}, err
	}
	made, err := t.settle(ctx)
	if made == nil {
		return recovered{Outcome: "failed"}, err
	}
	return recovered{"succeeded", made}, err
}

// settle finishes or undoes whatever this call has begun, and gives its commit if
// it made one. It moves no ref, and writes nothing if nothing is half-done.
func (t *transaction) settle(ctx context.Context) (*committed, error) {
	if err := t.clearRefLocks(t.Base.Ref); err != nil {
		return nil, err
	}
	// Others may have committed since, or left the branch.
	out, err := t.repo.run(ctx, "", "rev-list", "--ignore-missing", "--fixed-strings", "--grep="+t.trailer(), "--format=%H %T %P",
		"HEAD", t.Base.Ref, "^"+t.Base.Commit, "--")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		if id, rest, _ := strings.Cut(line, " "); rest == t.Tree+" "+t.Base.Commit+"\n" {
			return t.finish(ctx, id)
		}
	}
	return nil, t.close()
}

// finish completes a commit whose ref has moved. It may be repeated.
func (t *transaction) finish(ctx context.Context, id string) (*committed, error) {
	changes, err := t.repo.changes(ctx, t.Base.Commit, id)
	if err != nil {
		return nil, err
	}
	result := &committed{Commit: id, Paths: pathsOf(changes)}
	if exists(t.path("")) {
		if result.Left, err = t.updateWorkingTree(ctx, id, changes); err != nil {
			return nil, fmt.Errorf("the commit %.12s is made, but the files and the index don't match it yet: %w; mend that, then resume the run", id, err)
		}
	}
	return result, t.close()
}

// updateWorkingTree updates the files and the index, but for what the user has changed.
func (t *transaction) updateWorkingTree(ctx context.Context, id string, changes []change) (left []string, err error) {
	if err := t.lock(); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(t.repo.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, c := range changes {
		_ = root.Remove(t.temporary(c))
	}
	if head, err := t.repo.head(ctx); err != nil || head.Commit != id {
		return pathsOf(changes), err
	}
	// The copy keeps the time, by which git knows which entries to distrust.
	next := t.path("index")
	if err := errors.Join(os.RemoveAll(next), os.RemoveAll(next+".lock"), copyFile(t.repo.index(), next)); err != nil && exists(t.repo.index()) {
		return nil, err
	}
	g := t.repo.durable().with("GIT_INDEX_FILE=" + next)
	index, err := g.indexed(ctx, changes)
	if err != nil {
		return nil, err
	}
	var due []change
	var written []string
	for _, c := range changes {
		updated, err := t.repo.updateFile(ctx, root, c, t.temporary(c))
		if err != nil {
			return nil, err
		}
		if c.startsFrom(index) {
			due = append(due, c)
		} else if index[c.path] != c.new {
			updated = false
		}
		if !updated {
			left = append(left, c.path)
		} else if !c.new.absent() {
			written = append(written, c.path)
		}
	}
	if len(due) == 0 {
		return left, nil
	} else if err := g.updateIndex(ctx, due); err != nil {
		return nil, err
	}
	if len(written) > 0 {
		// This only spares git's next look at those files.
		_, _ = g.run(ctx, nulTerminated(written), "add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	return left, errors.Join(os.Rename(next, t.repo.index()), flushFolder(t.repo.gitDir))
}

// temporary names the file that replaces a working file, so that recovery can find it.
func (t *transaction) temporary(c change) string {
	return path.Join(path.Dir(c.path), "."+t.name+".tmp")
}

func pathsOf(changes []change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.path)
	}
	return paths
}
