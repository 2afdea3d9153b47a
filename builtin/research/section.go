package research

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/search/index"
	"github.com/pawl/pawl/internal/search/prose"
)

// maxLineBytes is the length past which a line of code is cut as prose is.
const maxLineBytes = 200

// piece is the least that is quoted: a sentence, a heading's words, or a line of code.
type piece struct {
	text string
	// offset is in bytes of its passage, and block counts the passage's blocks.
	offset, block int
	kind          prose.BlockKind
	tableHead     bool
}

func (p piece) end() int { return p.offset + len(p.text) }

func pieces(passage string) (found []piece) {
	number := 0
	for block := range prose.Blocks(passage) {
		number++
		add := func(text string, offset int, tableHead bool) {
			if text != "" {
				found = append(found, piece{text, block.Offset + offset, number, block.Kind, tableHead})
			}
		}
		if block.Kind == prose.Heading {
			add(block.Title, strings.LastIndex(block.Text, block.Title), false)
			continue
		}
		parts, offset := slices.Values([]string{block.Text}), 0
		if block.Kind == prose.Code {
			parts = strings.Lines(block.Text)
		}
		for part := range parts {
			if line := strings.TrimSpace(part); block.Kind == prose.Code && len(line) <= maxLineBytes {
				add(line, offset+strings.Index(part, line), false)
			} else {
				for s := range prose.Sentences(part) {
					add(s.Text, offset+s.Offset, s.Heading)
				}
			}
			offset += len(part)
		}
	}
	return found
}

// section is a passage that excerpts are taken from. Its methods take the numbers of pieces.
type section struct {
	index.Passage
	hit    *index.Hit
	pieces []piece
	// quoted says, for each piece, whether an excerpt has it.
	quoted []bool
}

// headingOf gives the heading above a piece. The document's title stands in for a missing one,
// and goes before one of a single word, unless it only repeats the file's name.
func (s *section) headingOf(i int) string {
	heading, title := "", s.hit.Title
	for _, p := range s.pieces[:i] {
		if p.kind == prose.Heading {
			heading = p.text
		}
	}
	switch {
	case title == "" || title == heading || strings.Contains(heading, " ") || strings.Contains(strings.ToLower(docID(s.hit.Doc)), strings.ToLower(title)):
		return heading
	case heading == "":
		return title
	}
	return title + " > " + heading
}

func (s *section) isCode(i int) bool { return i < len(s.pieces) && s.pieces[i].kind == prose.Code }

// blockStart gives the first piece of the block that has piece i.
func (s *section) blockStart(i int) int {
	for i > 0 && s.pieces[i-1].block == s.pieces[i].block {
		i--
	}
	return i
}

// blockEnd gives the first piece after the block that has piece i.
func (s *section) blockEnd(i int) int {
	end := i
	for end < len(s.pieces) && s.pieces[end].block == s.pieces[i].block {
		end++
	}
	return end
}

func (s *section) span(first, last int) string {
	return s.Text[s.pieces[first].offset:s.pieces[last].end()]
}

// widen gives the first and last piece to quote with an anchor, within size characters. It
// crosses no heading, and takes nothing that is quoted already. Instructions tend to follow
// the sentence that names a task, so what comes after the anchor is taken first.
func (s *section) widen(anchor, size int) (first, last int) {
	first, last = anchor, anchor
	free := func(i int) bool { return !s.quoted[i] && s.pieces[i].kind != prose.Heading }
	fits := func(first, last int) bool { return utf8.RuneCountInString(s.span(first, last)) <= size }
	forwardTo := func(end int) {
		for last+1 < end && free(last+1) && fits(first, last+1) {
			last++
		}
	}
	backTo := func(start int) {
		for first > start && free(first-1) && fits(first-1, last) {
			first--
		}
	}
	next := s.blockEnd(anchor)
	forwardTo(next)
	if s.isCode(next) {
		forwardTo(s.blockEnd(next))
	}
	backTo(s.blockStart(anchor))
	forwardTo(s.blockEnd(next))
	if s.isCode(anchor) && first > 0 {
		backTo(s.blockStart(first - 1)) // This is the paragraph that introduces the code.
	}
	forwardTo(len(s.pieces))
	backTo(0)
	return s.trim(first, anchor, last)
}

// trim drops what says nothing from the edges of an excerpt: markup, the end of some
// earlier code, and a line that only opens some later code.
func (s *section) trim(first, anchor, last int) (int, int) {
	if s.isCode(first) && s.blockStart(first) < first && s.blockEnd(first) <= anchor {
		first = s.blockEnd(first)
	}
	if s.isCode(last) && last > anchor && s.blockStart(last) == last && s.blockEnd(last) > last+1 {
		last--
	}
	for s.pieces[first].kind == prose.Markup {
		first++
	}
	for s.pieces[last].kind == prose.Markup {
		last--
	}
	return first, last
}
