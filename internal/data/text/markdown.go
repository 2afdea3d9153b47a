package text

import (
	"regexp"
	"strings"
)

// markup is all that can open or close a construct within a line, and what makes
// a link of bare text. A _ inside a word does neither.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~$#!@]|\\b_+|_+\\b|:[/\\w]|(?i:www\\.)")

// Markdown keeps s as text on one line of Markdown, after that line's start.
func Markdown(s string) string {
	return markup.ReplaceAllStringFunc(Inert(s), func(found string) string {
		switch {
		case found[0] == '_':
			return strings.Repeat(`\_`, len(found))
		case strings.HasSuffix(found, "."):
			return found[:len(found)-1] + `\.`
		}
		return `\` + found
	})
}

// MarkdownCode gives s as a code span, which nothing in s can close.
func MarkdownCode(s string) string {
	if s = Inert(s); !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	fence := "``"
	for strings.Contains(s, fence) {
		fence += fence
	}
	return fence + " " + s + " " + fence
}
