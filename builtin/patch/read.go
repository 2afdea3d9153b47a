package patch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl"
)

type source struct {
	Base    position      `json:"base"`
	Files   []shownFile   `json:"files"`
	Skipped []skippedFile `json:"skipped"`
}

type shownFile struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

type skippedFile struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

type readArgs struct {
	Repo  string   `json:"repo"`
	Files []string `json:"files"`
}

func read(ctx context.Context, call pawl.Call, args readArgs) (*source, error) {
	r, err := openRepository(ctx, call, args.Repo)
	if err != nil {
		return nil, err
	}
	base, err := r.head(ctx)
	if err != nil {
		return nil, err
	} else if err := r.checkIdle(); err != nil {
		return nil, err
	}
	tree, err := r.files(ctx, base.Commit)
	if err != nil {
		return nil, err
	}
	selected, err := selectFiles(args.Files, tree)
	if err != nil {
		return nil, err
	}
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(path string) bool { return !selected.has(path) })
	if len(paths) > maxFiles {
		return nil, fmt.Errorf("files selects %d files, over the limit of %d; name fewer", len(paths), maxFiles)
	}
	texts, uneditable, err := r.texts(ctx, tree, paths)
	if err != nil {
		return nil, err
	}
	s := &source{Base: base}
	for _, path := range paths {
		if why, found := uneditable[path]; found {
			s.Skipped = append(s.Skipped, skippedFile{strings.ToValidUTF8(path, "\uFFFD"), why})
		} else {
			s.Files = append(s.Files, shownFile{path, shown(texts[path])})
		}
	}
	return s, nil
}

// texts gives the contents of those paths that the tree has, and says what each
// path is that can't be edited.
func (g git) texts(ctx context.Context, tree map[string]entry, paths []string) (texts, uneditable map[string]string, err error) {
	texts, uneditable = map[string]string{}, map[string]string{}
	if len(paths) == 0 {
		return texts, uneditable, nil
	}
	var ids []string
	for _, path := range paths {
		if tree[path].regular() {
			ids = append(ids, tree[path].id)
		}
	}
	blobs, err := g.blobs(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	for _, path := range paths {
		e := tree[path]
		switch content, fits := blobs[e.id]; {
		case e.absent():
		case checkPath(path) != nil:
			uneditable[path] = "a file whose name can't be written safely"
		case !e.regular():
			uneditable[path] = e.kind()
		case !fits:
			uneditable[path] = fmt.Sprintf("over the limit of %d bytes", maxFileBytes)
		case !isText(content):
			uneditable[path] = "binary, or not UTF-8"
		default:
			texts[path] = content
		}
	}
	// With one of these, what is committed is not what is in the working tree.
	out, err := g.run(ctx, nulTerminated(paths), "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding")
	if err != nil {
		return nil, nil, err
	}
	for found := range slices.Chunk(records(out), 3) {
		if found[2] != "unspecified" && found[2] != "unset" {
			uneditable[found[0]] = "converted by its attribute " + found[1]
		}
	}
	return texts, uneditable, nil
}
