package file

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/text"
)

type searchArgs struct {
	scope
	Text string `json:"text" jsonschema:"Words to find within one line. It is not a pattern."`
	Path string `json:"path,omitempty" jsonschema:"The file or folder to search. Leave it out to search everything."`
}

type searchResult struct {
	// Found is by text, then by path.
	Found map[string]map[string]*findings `json:"found"`
}

type findings struct {
	Matches []match `json:"matches"`
	More    bool    `json:"more"`
	// Skipped counts links, and whatever could not be read as text.
	Skipped int `json:"skipped"`
}

type match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Offset is where Text starts, for file.read.
	Offset int    `json:"offset"`
	Text   string `json:"text"`
}

func search(ctx context.Context, root *os.Root, args searchArgs) (none searchResult, err error) {
	top, err := clean(args.Path)
	if err != nil {
		return none, err
	} else if args.Text == "" || strings.ContainsAny(args.Text, "\r\n") || utf8.RuneCountInString(args.Text) > maxQueryChars {
		return none, fmt.Errorf("text must be one line of 1 to %d characters", maxQueryChars)
	}
	query, err := regexp.Compile("(?i)" + regexp.QuoteMeta(args.Text))
	if err != nil {
		return none, err
	}
	found, files, bytes := &findings{Matches: []match{}}, 0, int64(0)
	err = fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && name == top:
			return about(name, err)
		case name != top && hidden(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case name != top && hidden(entry.Name()):
			return nil
		}
		if files++; files > maxSearchFiles || bytes >= maxSearchBytes {
			found.More = true
		} else if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			found.Skipped++
		} else if !entry.IsDir() {
			if info, err := entry.Info(); err == nil && info.Size() <= maxFileBytes {
				bytes += info.Size()
			}
			if content, err := load(root, name); err == nil {
				found.scan(name, content, query)
			} else if found.Skipped++; name == top {
				return err
			}
		}
		if found.More {
			return fs.SkipAll
		}
		return nil
	})
	if err != nil {
		return none, err
	}
	return searchResult{map[string]map[string]*findings{args.Text: {top: found}}}, nil
}

// scan adds a file's lines that match, each cut down to what is around its first match.
func (f *findings) scan(name, content string, query *regexp.Regexp) {
	number, offset := 0, 0
	for line := range strings.Lines(content) {
		number++
		if at := query.FindStringIndex(line); at != nil {
			if f.More = len(f.Matches) == maxMatches; f.More {
				return
			}
			start := at[0]
			for n := 0; n < contextChars && start > 0; n++ {
				start = runeStart(line, start-1)
			}
			after := text.Clip(strings.TrimSuffix(line[at[1]:], "\n"), contextChars)
			f.Matches = append(f.Matches, match{name, number, offset + start, line[start:at[1]] + after})
		}
		offset += len(line)
	}
}
