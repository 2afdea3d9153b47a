package prose

import (
	"iter"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

// BlockKind says what a block of text is.
type BlockKind int

// The kinds of block.
const (
	// Paragraph is prose, a list or a table.
	Paragraph BlockKind = iota
	Heading
	Code
	// Markup is what a reader of the rendered page does not see, such as a label.
	Markup
)

// Block is a part of a text, unchanged, that starts at the start of a line.
type Block struct {
	Kind BlockKind
	Text string
	// Offset is where it starts, in bytes.
	Offset int
	// Title is a heading's words, without its marks. Level is 1 for the highest headings.
	Title string
	Level int
}

// entryLevel is that of an entry in a reference, which lies below any other heading.
const entryLevel = 100

var (
	hashHeading = lazy.Regexp(`^ {0,3}(#{1,6})[ \t]+(.*?)(?:[ \t]+#+|[ \t]*\{#[^}]*\})?\s*$`)
	fence       = lazy.Regexp("^\\s*(?:(`{3,})[^`]*|(~{3,}).*)$")
	// These are reStructuredText's directives for an entry in a reference, and for code.
	entryDirective = lazy.Regexp(`^\s*\.\. (?:\w+:)?(?:auto)?(?:data|function|class|method|attribute|property|exception|option|cmdoption|envvar|confval|setting|describe|admonition):: +(\S.*?)\s*$`)
	codeDirective  = lazy.Regexp(`^\s*\.\. (?:code-block|code|sourcecode|parsed-literal|doctest|testcode)::`)
	// startsSentence tells indented prose from indented code.
	startsSentence = lazy.Regexp(`^\s*\p{Lu}\p{Ll}*(?:,? \pL+){3}`)
	// unseenLine is a label, a directive or its option, the edge of a container, an
	// import in MDX, or a tag alone.
	unseenLine = lazy.Regexp(`^\s*(?:\.\. _.*|\.\. (?:image|figure|toctree|module|currentmodule|include|index|highlight)::.*|\.\. [\w:-]+::|:[\w-]+:(?: .*)?|(?::::|!!! |=== ").*|import .* from ['"].*|</?[A-Za-z][^<>]*>|<!--.*-->)\s*$`)
)

// Blocks cuts Markdown, MDX, reStructuredText or plain text into headings, paragraphs
// and code. It need not be told which it is given, because their marks seldom clash.
func Blocks(text string) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		s := blockScanner{text: text, levels: map[string]int{}, codeIndent: noCode}
		for s.at < len(text) {
			line, next := s.line(s.at)
			if isBlank(line) {
				s.at = next
				continue
			}
			b, end := s.read(line, next)
			b.Offset, b.Text = s.at, strings.TrimRight(text[s.at:end], " \t\r\n")
			s.at, s.codeIndent = end, codeIndentAfter(b)
			if !yield(b) {
				return
			}
		}
	}
}

const (
	markdownCodeIndent = 4
	// noCode is an indentation that no line reaches.
	noCode = 1 << 30
)

type blockScanner struct {
	text string
	at   int
	// levels has the level of each style of underlined heading, in the order of first use.
	levels map[string]int
	// codeIndent is the indentation from which the next block is code.
	codeIndent int
}

// line gives the line that starts at an offset, and the offset of the next.
func (s *blockScanner) line(at int) (line string, next int) {
	line, _, _ = strings.Cut(s.text[at:], "\n")
	return strings.TrimSuffix(line, "\r"), min(at+len(line)+1, len(s.text))
}

// skip gives the offset of the first line from at that does not satisfy belongs.
func (s *blockScanner) skip(at int, belongs func(line string) bool) int {
	for at < len(s.text) {
		line, next := s.line(at)
		if !belongs(line) {
			break
		}
		at = next
	}
	return at
}

// read classifies the block that starts with a line, and finds its end.
func (s *blockScanner) read(line string, next int) (b Block, end int) {
	indentedFrom := func(indent int) int {
		return s.skip(next, func(l string) bool { return isBlank(l) || indentOf(l) >= indent })
	}
	if indentOf(line) >= s.codeIndent && (s.codeIndent != markdownCodeIndent || !startsSentence().MatchString(line)) {
		return Block{Kind: Code}, indentedFrom(s.codeIndent)
	}
	if b, end, ok := s.underlinedHeading(line, next); ok {
		return b, end
	}
	if startsWithMark(line) {
		if found := hashHeading().FindStringSubmatch(line); found != nil {
			return Block{Kind: Heading, Title: found[2], Level: len(found[1])}, next
		} else if found := entryDirective().FindStringSubmatch(line); found != nil {
			return Block{Kind: Heading, Title: found[1], Level: entryLevel + indentOf(line)}, next
		} else if found := fence().FindStringSubmatch(line); found != nil {
			closing := s.skip(next, func(l string) bool { return !strings.HasPrefix(strings.TrimSpace(l), found[1]+found[2]) })
			_, end = s.line(closing)
			return Block{Kind: Code}, end
		} else if codeDirective().MatchString(line) {
			return Block{Kind: Code}, indentedFrom(indentOf(line) + 1)
		} else if unseenLine().MatchString(line) || isRule(line) {
			return Block{Kind: Markup}, next
		}
	}
	return Block{Kind: Paragraph}, s.skip(next, func(l string) bool {
		return !isBlank(l) && (!startsWithMark(l) || !hashHeading().MatchString(l) && !fence().MatchString(l) && !unseenLine().MatchString(l))
	})
}

// underlinedHeading reads a title with a rule under it, and perhaps one over it.
func (s *blockScanner) underlinedHeading(title string, next int) (b Block, end int, ok bool) {
	var overline string
	if isRule(title) && !fence().MatchString(title) {
		overline = title[:1]
		title, next = s.line(next)
	}
	underline, end := s.line(next)
	title = strings.TrimSpace(title)
	// Three backticks or tildes under a longer line open a block of code.
	if title == "" || !isRule(underline) || fence().MatchString(underline) && len(underline) < max(len(title), 4) ||
		fence().MatchString(title) || hashHeading().MatchString(title) {
		return b, 0, false
	}
	style := overline + underline[:1]
	if s.levels[style] == 0 {
		s.levels[style] = len(s.levels) + 1
	}
	return Block{Kind: Heading, Title: title, Level: s.levels[style]}, end, true
}

// codeIndentAfter gives the indentation that makes the block after b code.
func codeIndentAfter(b Block) int {
	switch {
	case b.Kind == Markup || b.Level >= entryLevel || strings.HasPrefix(strings.TrimSpace(b.Text), ".. "):
		return noCode // What is indented is a directive's content.
	case b.Kind == Paragraph && strings.HasSuffix(b.Text, "::"):
		return indentOf(b.Text[strings.LastIndexByte(b.Text, '\n')+1:]) + 1
	case indentOf(b.Text) == 0 && !strings.Contains(b.Text, "\n ") && (b.Kind == Heading || markerOf(b.Text) == ""):
		return markdownCodeIndent
	}
	return noCode // What is indented goes on with an item or a definition.
}

// startsWithMark spares most lines the patterns.
func startsWithMark(line string) bool {
	line = strings.TrimLeft(line, " \t")
	return line != "" && strings.IndexByte("#`~.:<=-*_!", line[0]) >= 0 || strings.HasPrefix(line, "import ")
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// isRule reports whether a line is one mark, three times or more.
func isRule(line string) bool {
	line = strings.TrimRight(line, " \t")
	return len(line) >= 3 && strings.IndexByte("=-~^\"'`*+#_", line[0]) >= 0 && strings.Trim(line, line[:1]) == ""
}

func indentOf(line string) int {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	return len(indent) + 3*strings.Count(indent, "\t")
}
