package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/scratch"
)

// stage builds a tree on a commit, in an index and an object folder of its own.
type stage struct {
	*scratch.Folder
	repo *repository
	base position
	// git reads the repository's objects too. writer does not: told to write a
	// blob that the repository has, git would update the time of the repository's file.
	git, writer git
	// tracked has the paths of the base and of the edits, once those are staged.
	tracked map[string]entry
}

// staged is a tree, and how it differs from the base.
type staged struct {
	tree, diff string
	changes    []change
}

type change struct {
	path     string
	old, new entry
}

func (r *repository) newStage(ctx context.Context, base position) (*stage, error) {
	if err := r.checkStillAt(ctx, base); err != nil {
		return nil, err
	} else if r.holds(os.TempDir()) {
		return nil, fmt.Errorf("the temporary folder %s is inside the repository; set TMPDIR to one outside", os.TempDir())
	}
	dir, err := scratch.New(r.dir, "objects", "tree", "home", "cache")
	if err != nil {
		return nil, err
	}
	s := &stage{Folder: dir, repo: r, base: base}
	s.writer = r.with("GIT_OBJECT_DIRECTORY="+s.Path("objects"), "GIT_INDEX_FILE="+s.Path("index")).
		set("core.sparseCheckout", "false", "index.sparse", "false", "core.fsync", "none")
	s.git = s.writer.with("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quoted(filepath.Join(r.commonDir, "objects")))
	if _, err := s.git.run(ctx, "", "read-tree", base.Commit); err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

// edit stages edits in order. Its error is a badEdit if they are at fault.
func (s *stage) edit(ctx context.Context, files []string, edits []edit) (*staged, error) {
	tree, err := s.git.files(ctx, s.base.Commit)
	if err != nil {
		return nil, err
	}
	selected, err := selectFiles(files, tree)
	if err != nil {
		return nil, err
	}
	contents, err := s.edited(ctx, tree, selected, edits)
	if err != nil {
		return nil, err
	}
	ids, err := s.store(ctx, tree, contents)
	if err != nil {
		return nil, err
	}
	var changes []change
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		c := change{path: path, old: tree[path]}
		if contents[path] != nil {
			c.new = entry{cmp.Or(c.old.mode, plainMode), ids[path]}
		}
		if c.new != c.old {
			changes = append(changes, c)
		}
	}
	if len(changes) == 0 {
		return nil, badEdit{errors.New("the edits change nothing")}
	} else if err := s.writer.updateIndex(ctx, changes); err != nil {
		return nil, err
	}
	result, err := s.finish(ctx)
	if err == nil && !slices.Equal(result.changes, changes) {
		return nil, badEdit{errors.New("git does not accept one of the paths")}
	}
	return result, err
}

// store writes the contents as objects, and gives their ids by path. One git takes
// all that need no conversion.
func (s *stage) store(ctx context.Context, tree map[string]entry, contents map[string]*string) (ids map[string]string, err error) {
	ids = map[string]string{}
	var paths []string
	var drafts strings.Builder
	for path, content := range contents {
		switch {
		case content == nil:
		case tree[path].absent() && strings.Contains(*content, "\r\n"):
			// Only a new file has its line ends converted, as `git add` would.
			ids[path], err = s.writer.line(ctx, *content, "hash-object", "-w", "--stdin", "--path="+path)
		default:
			draft := s.Path(fmt.Sprint("draft-", len(paths)))
			paths, err = append(paths, path), os.WriteFile(draft, []byte(*content), 0o600)
			drafts.WriteString(quoted(draft) + "\n")
		}
		if err != nil {
			return nil, err
		}
	}
	out, err := s.writer.run(ctx, drafts.String(), "hash-object", "-w", "--no-filters", "--stdin-paths")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		ids[path], out, _ = strings.Cut(out, "\n")
	}
	return ids, nil
}

// quoted spells a path for a list that git reads.
func quoted(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// edited gives the content of each edited path, which is nil once it is deleted.
func (s *stage) edited(ctx context.Context, tree map[string]entry, selected selection, edits []edit) (map[string]*string, error) {
	contents := map[string]*string{}
	for i, e := range edits {
		if err := checkPath(e.Path); err != nil {
			return nil, badEdit{fmt.Errorf("edit %d: %w", i+1, err)}
		} else if !selected.has(e.Path) {
			return nil, badEdit{fmt.Errorf("edit %d: %q is not among the files that may be edited", i+1, e.Path)}
		}
		contents[e.Path] = nil
	}
	texts, uneditable, err := s.repo.texts(ctx, tree, slices.Collect(maps.Keys(contents)))
	if err != nil {
		return nil, err
	}
	for path, content := range texts {
		contents[path] = &content
	}
	// Deleted files keep their places, so no path is a file on one side and a folder on the other.
	s.tracked = maps.Clone(tree)
	for i, e := range edits {
		if why, found := uneditable[e.Path]; found {
			return nil, badEdit{fmt.Errorf("edit %d: %q can't be edited, as it is %s", i+1, e.Path, why)}
		} else if s.tracked[e.Path].absent() {
			if err := checkPlace(e.Path, s.tracked); err != nil {
				return nil, badEdit{fmt.Errorf("edit %d: %w", i+1, err)}
			}
			s.tracked[e.Path] = entry{mode: plainMode}
		}
		if contents[e.Path], err = e.apply(contents[e.Path]); err != nil {
			return nil, badEdit{fmt.Errorf("edit %d, of %q: %w", i+1, e.Path, err)}
		}
	}
	return contents, nil
}

// replay stages a diff, and fails unless it is the very diff of that tree.
func (s *stage) replay(ctx context.Context, tree, diff string) (*staged, error) {
	const advice = "pass the tree and the diff from patch.check unchanged"
	if _, err := s.git.run(ctx, diff, "apply", "--cached", "--whitespace=nowarn", "--no-ignore-whitespace"); err != nil {
		return nil, fmt.Errorf("the diff does not apply (%w); %s", err, advice)
	}
	result, err := s.finish(ctx)
	if err != nil {
		return nil, err
	} else if result.tree != tree || result.diff != diff {
		return nil, fmt.Errorf("the diff is not that of the tree %s; %s", tree, advice)
	}
	for _, c := range result.changes {
		if err := checkPath(c.path); err != nil {
			return nil, err
		} else if kept := cmp.Or(c.old.mode, plainMode); !c.old.absent() && !c.old.regular() || !c.new.absent() && c.new.mode != kept {
			return nil, fmt.Errorf("the diff changes more of %q than its text; %s", c.path, advice)
		}
	}
	return result, nil
}

func (s *stage) finish(ctx context.Context) (*staged, error) {
	tree, err := s.git.line(ctx, "", "write-tree", "--missing-ok")
	if err != nil {
		return nil, err
	}
	// No attribute or setting may hide a line from whoever reads this.
	diff, err := s.git.set("core.quotePath", "false", "diff.suppressBlankEmpty", "false").run(ctx, "",
		"diff-tree", "-p", "--text", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", s.base.Commit, tree)
	if err != nil {
		return nil, err
	} else if len(diff) > maxDiffBytes {
		return nil, badEdit{fmt.Errorf("the diff has %d bytes, over the limit of %d", len(diff), maxDiffBytes)}
	}
	changes, err := s.git.changes(ctx, s.base.Commit, tree)
	return &staged{tree, diff, changes}, err
}

// changes lists the files that differ between two trees, by path.
func (g git) changes(ctx context.Context, from, to string) (changes []change, err error) {
	out, err := g.run(ctx, "", "diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none", from, to)
	if err != nil {
		return nil, err
	}
	side := func(mode, id string) entry {
		if mode == "000000" {
			return entry{}
		}
		return entry{mode, id}
	}
	for pair := range slices.Chunk(records(out), 2) {
		f := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		changes = append(changes, change{pair[1], side(f[0], f[2]), side(f[1], f[3])})
	}
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.path, b.path) })
	return changes, nil
}

func (g git) updateIndex(ctx context.Context, changes []change) error {
	var lines strings.Builder
	for _, c := range changes {
		fmt.Fprintf(&lines, "%s %s\t%s\x00", cmp.Or(c.new.mode, "0"), cmp.Or(c.new.id, c.old.id), c.path)
	}
	_, err := g.run(ctx, lines.String(), "update-index", "-z", "--index-info")
	return err
}

// checkOut writes the staged tree as a fresh clone would have it, but for filters.
func (s *stage) checkOut(ctx context.Context) error {
	g := s.git.with("GIT_DIR="+s.repo.gitDir, "GIT_WORK_TREE="+s.Path("tree"))
	g.dir = s.Path("tree")
	_, err := g.run(ctx, "", "checkout-index", "--all")
	return err
}
