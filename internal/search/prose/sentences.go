package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/lazy"
)

const (
	// MaxSentenceBytes is where a longer sentence is cut, at a space if it has one.
	MaxSentenceBytes = 1000
	// shortLineBytes is the length under which a line was not broken by wrapping.
	shortLineBytes = 50
)

// Sentence is a part of a text, unchanged.
type Sentence struct {
	Text string
	// Offset is where it starts, in bytes.
	Offset int
	// Heading says that it is a Markdown heading, or the head of a table.
	Heading bool
}

var (
	// marker starts a heading, an item of a list or a quotation.
	marker        = lazy.Regexp(`^(#{1,6}|[-*+>•]|\d{1,3}[.)])[ \t]+`)
	tableRule     = lazy.Regexp(`^\n[ |:]+--`)
	abbreviations = NewSet("al approx ca cf dr e.g fig figs i.e inc jr mr mrs ms prof sp spp st u.k u.s vol vs")
)

// Sentences cuts text at the ends of sentences, paragraphs, headings, items and
// the rows of tables.
func Sentences(text string) iter.Seq[Sentence] {
	return func(yield func(Sentence) bool) {
		for start := 0; ; {
			rest := strings.TrimLeftFunc(text[start:], unicode.IsSpace)
			if rest == "" {
				return
			}
			mark := markerOf(rest)
			start, rest = len(text)-len(rest)+len(mark), rest[len(mark):]
			heading := strings.HasPrefix(mark, "#")
			end := sentenceEnd(rest, heading || strings.HasPrefix(rest, "|"))
			heading = heading || strings.HasPrefix(rest, "|") && tableRule().MatchString(rest[end:min(len(rest), end+16)])
			if s := strings.TrimRightFunc(rest[:end], unicode.IsSpace); s != "" && !yield(Sentence{s, start, heading}) {
				return
			}
			start += end
		}
	}
}

func markerOf(line string) string {
	if line == "" || classOf(rune(line[0])) == letter && line[0] < utf8.RuneSelf {
		return ""
	}
	return marker().FindString(line[:min(len(line), 16)])
}

func sentenceEnd(text string, wholeLine bool) int {
	lineStart, lastSpace := 0, 0
	for i, r := range text {
		if i+utf8.UTFMax > MaxSentenceBytes {
			if lastSpace > MaxSentenceBytes/2 {
				return lastSpace
			}
			return i
		}
		switch r {
		case ' ':
			lastSpace = i
		case '\n':
			next := strings.TrimLeft(text[i+1:], " \t\r")
			first, _ := utf8.DecodeRuneInString(next)
			if wholeLine || first == '\n' || first == '|' || markerOf(next) != "" ||
				i-lineStart < shortLineBytes && (unicode.IsUpper(first) || classOf(first) == unspaced) {
				return i
			}
			lineStart, lastSpace = i+1, i
		case '。', '！', '？', '।':
			if !wholeLine {
				return i + utf8.RuneLen(r)
			}
		case '.', '!', '?':
			after := strings.TrimLeft(text[i+1:min(len(text), i+40)], `"')]”’*_`)
			if end := min(len(text), i+40) - len(after); !wholeLine && end <= MaxSentenceBytes && ends(text[:i], r, after) {
				return end
			}
		}
	}
	return len(text)
}

// ends judges a stop by the words on either side of it.
func ends(before string, stop rune, after string) bool {
	next := strings.TrimLeftFunc(after, unicode.IsSpace)
	if next == after {
		return after == ""
	} else if stop != '.' {
		return true
	}
	last := before[strings.LastIndexAny(before, " \n(")+1:]
	next, _, _ = strings.Cut(next, " ")
	first, _ := utf8.DecodeRuneInString(next)
	switch {
	case abbreviations.Has(last):
		return false
	case len(last) == 1 && unicode.IsUpper(rune(last[0])):
		return unicode.IsUpper(first) && stopWords.Has(next) // else an initial
	case unicode.IsLower(first):
		return len(last) > 4 || strings.ContainsFunc(next, func(r rune) bool { return unicode.IsUpper(r) || unicode.IsDigit(r) })
	}
	return true
}
