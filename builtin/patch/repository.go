package patch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/sandbox"
)

// position is the branch and the commit that HEAD is at.
type position struct {
	// Ref is a branch's full name, or "HEAD" when that is detached.
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
}

func (p position) String() string {
	return fmt.Sprintf("%.12s (%s)", p.Commit, strings.TrimPrefix(p.Ref, "refs/heads/"))
}

// repository is a user's working tree, or one linked to it.
type repository struct {
	git
	// gitDir holds this working tree's HEAD and index, and commonDir the branches and objects.
	gitDir, commonDir string
	// fileMode says that the file system keeps the executable bit.
	fileMode bool
}

// openRepository takes only the top of a working tree, so that a mistaken path
// never leads to a repository that encloses it.
func openRepository(ctx context.Context, call pawl.Call, path string) (*repository, error) {
	path = absolute(call.Dir, path)
	dir, err := filepath.EvalSymlinks(path)
	if err != nil || !exists(filepath.Join(dir, ".git")) {
		return nil, fmt.Errorf("%s is not the top folder of a git working tree; give that as repo, absolute or from the machine file's folder", path)
	}
	g := newGit(dir, call.Env).with("GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir))
	if err := g.checkVersion(ctx); err != nil {
		return nil, err
	}
	out, err := g.line(ctx, "", "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	found := strings.Split(out, "\n")
	if len(found) != 3 || !sameFile(found[0], dir) {
		return nil, fmt.Errorf("git does not take %q as the top of its working tree; give that as repo, with no line break in its path", dir)
	}
	g, config, err := g.withoutUserPrograms(ctx)
	return &repository{git: g, gitDir: found[1], commonDir: found[2], fileMode: config["core.filemode"] != "false"}, err
}

func (r *repository) head(ctx context.Context) (position, error) {
	out, err := r.run(ctx, "", "rev-parse", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) < 2 {
		return position{}, fmt.Errorf("%s needs a first commit: %w", r.dir, err)
	}
	return position{Commit: lines[0], Ref: lines[1]}, nil
}

// checkStillAt fails unless a commit on base would be an ordinary next commit.
func (r *repository) checkStillAt(ctx context.Context, base position) error {
	head, err := r.head(ctx)
	if err != nil {
		return err
	} else if head != base {
		return fmt.Errorf("HEAD has moved from %s to %s; start a new run", base, head)
	}
	return r.checkIdle()
}

func (r *repository) checkIdle() error {
	for _, mark := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if exists(filepath.Join(r.gitDir, mark)) {
			return fmt.Errorf("a merge, rebase, cherry-pick or revert is under way in %s (it has %s); finish or abort it first", r.dir, mark)
		}
	}
	return nil
}

// holds reports whether a path, which need not exist, is in the repository.
func (r *repository) holds(path string) bool { return within(path, r.dir) || within(path, r.commonDir) }

// within reports whether a path, once its links are followed, is folder or lies under it.
func within(path, folder string) bool {
	for path = resolved(path); !sameFile(path, folder); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// resolved makes a path absolute, and follows the links in as much of it as exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	return sandbox.Resolve(path)
}

// relative gives a path from the top of the working tree, if it is in there, by its
// spelling or through links. It need not exist.
func (r *repository) relative(path string) (name string, inside bool) {
	for _, spelling := range []string{filepath.Clean(path), resolved(path)} {
		for dir := spelling; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if sameFile(dir, r.dir) {
				name, err := filepath.Rel(dir, spelling)
				return name, err == nil
			}
		}
	}
	return "", false
}

// These are the modes of git's entries.
const (
	plainMode      = "100644"
	executableMode = "100755"
	symlinkMode    = "120000"
	submoduleMode  = "160000"
)

// entry is a file in a tree or an index. The zero entry is an absent file.
type entry struct{ mode, id string }

func (e entry) absent() bool  { return e == entry{} }
func (e entry) regular() bool { return e.mode == plainMode || e.mode == executableMode }

// files lists a commit's files by path.
func (g git) files(ctx context.Context, commit string) (map[string]entry, error) {
	out, err := g.run(ctx, "", "ls-tree", "-r", "-z", commit)
	if err != nil {
		return nil, err
	}
	files := make(map[string]entry, strings.Count(out, "\x00"))
	for _, record := range records(out) {
		about, path, _ := strings.Cut(record, "\t")
		files[path] = entry{about[:len(plainMode)], about[strings.LastIndexByte(about, ' ')+1:]}
	}
	return files, nil
}

// blobs gives the contents of objects by id. It leaves out any over maxFileBytes.
func (g git) blobs(ctx context.Context, ids []string) (map[string]string, error) {
	contents := map[string]string{}
	if len(ids) == 0 {
		return contents, nil
	}
	out, err := g.run(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	var wanted []string
	total := 0
	for i, line := range strings.Split(strings.TrimSpace(out), "\n") {
		size, err := strconv.Atoi(line)
		if err != nil {
			return nil, fmt.Errorf("the repository lacks the object %s; pawl fetches nothing, so fetch it first", ids[i])
		} else if size <= maxFileBytes {
			wanted, total = append(wanted, ids[i]), total+size
		}
	}
	if total > maxTotalBytes {
		return nil, badEdit{fmt.Errorf("the files hold %d bytes, over the limit of %d; name fewer", total, maxTotalBytes)}
	}
	read, err := g.contents(ctx, wanted...)
	for i, content := range read {
		contents[wanted[i]] = content
	}
	return contents, err
}

func (g git) contents(ctx context.Context, ids ...string) (contents []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := g.run(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		header, rest, _ := strings.Cut(out, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("git can't read the object %s", id)
		}
		contents, out = append(contents, rest[:size]), rest[size+1:]
	}
	return contents, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func absolute(dir, path string) string {
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(dir, path))
	}
	return path
}
