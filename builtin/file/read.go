package file

import (
	"context"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/text"
)

type readArgs struct {
	scope
	Path   string `json:"path" jsonschema:"The file, such as notes/plan.md."`
	Offset uint32 `json:"offset,omitempty" jsonschema:"Where to start: an earlier page's next, or a match's offset."`
}

type readResult struct {
	Read map[string]page `json:"read"`
}

type page struct {
	Text   string `json:"text"`
	Offset int    `json:"offset"`
	Next   *int   `json:"next"`
}

func read(_ context.Context, root *os.Root, args readArgs) (none readResult, err error) {
	name, err := clean(args.Path)
	if err != nil {
		return none, err
	}
	content, err := load(root, name)
	if err != nil {
		return none, err
	} else if int64(args.Offset) > int64(len(content)) {
		return none, fmt.Errorf("the offset %d is past the end of %q, which is at %d", args.Offset, name, len(content))
	}
	start := runeStart(content, int(args.Offset))
	end := runeStart(content, min(start+maxPageBytes, len(content)))
	return readResult{map[string]page{name: {content[start:end], start, nextOffset(end, len(content))}}}, nil
}

// runeStart moves i back to the start of the character that it is in.
func runeStart(s string, i int) int {
	for i < len(s) && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}

// load gives a file as UTF-8, with no byte order mark, and with LF line ends.
func load(root *os.Root, name string) (string, error) {
	// To open a named pipe would block.
	switch info, err := root.Stat(name); {
	case err != nil:
		return "", pathError(name, err)
	case info.IsDir():
		return "", fmt.Errorf("%q is a folder; list it", name)
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%q is not a regular file", name)
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("%q is larger than the limit of %d MiB", name, maxFileBytes>>20)
	}
	f, err := root.Open(name)
	if err != nil {
		return "", pathError(name, err)
	}
	defer f.Close()
	data, err := text.ReadAll(f, maxFileBytes)
	if err != nil {
		return "", pathError(name, err)
	}
	content := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if !utf8.ValidString(content) || strings.Contains(content, "\x00") {
		return "", fmt.Errorf("%q is not text in UTF-8; if it is text, save it as UTF-8", name)
	}
	return content, nil
}
