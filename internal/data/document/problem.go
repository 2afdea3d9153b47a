package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

// maxProblems is the most that are reported for one file, which bounds the work of checking it.
const maxProblems = 200

// Problem is one thing wrong with a file.
type Problem struct {
	File string `json:"file"`
	Pos
	Message string `json:"message"`
}

func (p Problem) String() string {
	switch {
	case p.Line == 0:
		return fmt.Sprintf("%s: %s", p.File, p.Message)
	case p.Column == 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	}
	return fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Column, p.Message)
}

// Problems is the error for a file that can't be loaded. Its text has one problem on each line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Report gathers the problems of one file.
type Report struct {
	File  string
	found Problems
}

// Addf records a problem, unless it is already recorded. Whatever it quotes, the
// message is one line that is safe to print.
func (r *Report) Addf(at Pos, format string, args ...any) {
	if r.Full() {
		return
	}
	p := Problem{File: cmp.Or(at.Included, r.File), Pos: at, Message: text.Inert(fmt.Sprintf(format, args...))}
	if !slices.Contains(r.found, p) {
		r.found = append(r.found, p)
	}
}

// Len is the number of problems so far.
func (r *Report) Len() int { return len(r.found) }

// Full reports whether further problems are dropped, so that looking can stop.
func (r *Report) Full() bool { return len(r.found) >= maxProblems }

// Err gives the [Problems] in the file's order, or nil if there are none.
func (r *Report) Err() error {
	if len(r.found) == 0 {
		return nil
	}
	sorted := slices.Clone(r.found)
	slices.SortStableFunc(sorted, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if r.Full() {
		sorted = append(sorted, Problem{File: r.File, Message: fmt.Sprintf("stopped after %d problems", maxProblems)})
	}
	return sorted
}

// mapBuilder builds a map, and reports repeated keys.
type mapBuilder struct {
	node *Node
	seen map[string]Pos
}

func newMapBuilder(at Pos) mapBuilder {
	return mapBuilder{&Node{Pos: at, Kind: Map}, map[string]Pos{}}
}

func (m mapBuilder) add(f Field, report *Report) {
	if first, repeated := m.seen[f.Key]; repeated {
		report.Addf(f.Pos, "the key %q is repeated (first on line %d); keep one", f.Key, first.Line)
		return
	}
	m.seen[f.Key] = f.Pos
	m.node.Fields = append(m.node.Fields, f)
}
