// Package file gives a machine tools that list, read, search and write the text files
// of one folder, and open its images and PDFs. The machine binds that folder as the argument dir, and
// no path or link leads out of it.
//
// Each result but a file is {KIND: {NAME: {…}}} with every field present, so that merging
// many keeps the latest for each name and nothing stale.
package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/text"
)

const (
	maxFileBytes   = 16 << 20
	maxPageBytes   = 32 << 10
	maxPageNames   = 500
	maxMatches     = 50
	maxQueryChars  = 200
	maxSearchFiles = 10_000
	maxSearchBytes = 256 << 20
	maxPathBytes   = 1024
	// contextChars is how much of its line a match keeps on each side.
	contextChars = 100
)

// Funcs returns the tools file.list, file.read, file.open, file.search and file.write.
func Funcs() []pawl.Func {
	return []pawl.Func{
		define("file.list", pawl.Read, list,
			"List the names in one folder. A folder's name ends in /. If next is not null, pass it as offset for more."),
		define("file.read", pawl.Read, read,
			"Read a text file, a page at a time. If next is not null, pass it as offset for the rest."),
		define("file.open", pawl.Read, open, "Look at a PDF or an image."),
		define("file.search", pawl.Read, search,
			"Find the lines that hold some text, in any case, in a file or in all files under a folder. "+
				"If more is true, the search stopped early: narrow it."),
		define("file.write", pawl.Idempotent, write,
			"Create a text file, or replace all of its contents. Missing folders are made."),
	}
}

// scope is the argument that a machine binds.
type scope struct {
	Dir string `json:"dir" jsonschema:"The folder that the tool is confined to, below the machine's."`
}

func (s scope) folder() string { return s.Dir }

func define[Args interface{ folder() string }, Result any](
	name, effect string, run func(context.Context, *os.Root, Args) (Result, error), description string,
) pawl.Func {
	f := pawl.NewFunc(name, effect, func(ctx context.Context, call pawl.Call, args Args) (none Result, err error) {
		root, err := openFolder(call.Dir, args.folder())
		if err != nil {
			return none, pawl.Refuse(err)
		}
		defer root.Close()
		return run(ctx, root, args)
	})
	f.Description, f.Bind = description, []string{"dir"}
	return f
}

// openFolder never gives the machine's own folder, which holds the machine and
// its programs. Its errors reach a model, so they don't quote the bound value.
func openFolder(machineDir, dir string) (*os.Root, error) {
	dir, err := clean(dir)
	if err != nil || dir == "." {
		return nil, errors.New("dir must name a folder below the machine's, and not a hidden one")
	}
	outer, err := os.OpenRoot(machineDir)
	if err != nil {
		return nil, pathError("the machine's folder", err)
	}
	defer outer.Close()
	root, err := outer.OpenRoot(dir + "/.")
	if err != nil {
		return nil, pathError("the folder given as dir", err)
	}
	return root, nil
}

// clean gives the one spelling of a path that results use. It is os.Root that
// confines; this only says why, and keeps hidden names out of reach.
func clean(name string) (string, error) {
	cleaned := path.Clean(name)
	switch {
	case len(name) > maxPathBytes:
		return "", fmt.Errorf("the path is longer than the limit of %d bytes", maxPathBytes)
	case strings.Contains(name, `\`):
		return "", fmt.Errorf("%q has a backslash; separate names with /", name)
	case !filepath.IsLocal(cleaned) || slices.Contains(strings.Split(name, "/"), ".."):
		return "", fmt.Errorf("%q is not a path inside the folder; give a relative one, without `..`", name)
	case cleaned != "." && slices.ContainsFunc(strings.Split(cleaned, "/"), isHidden):
		return "", fmt.Errorf("%q is hidden; names that start with a dot are out of reach", name)
	}
	return cleaned, nil
}

// isHidden is true of .git, .env, .pawl and a write's draft, and names that a result
// could not hold.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || !utf8.ValidString(name) }

// pathError gives a system error without the host's paths.
func pathError(name string, err error) error {
	for {
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			err = e.Err
		} else if e, ok := errors.AsType[*os.LinkError](err); ok {
			err = e.Err
		} else {
			return fmt.Errorf("%s: %w", text.Inert(name), err)
		}
	}
}

// nextOffset is where the page after end starts, or nil after the last.
func nextOffset(end, total int) *int {
	if end >= total {
		return nil
	}
	return &end
}
