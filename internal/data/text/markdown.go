package text

import (
	"regexp"
	"strings"
)

// markup matches the characters that Markdown interprets within a line, and those that
// turn bare text into a link. An underscore inside a word is neither.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~$#!@]|\\b_+|_+\\b|:[/\\w]|(?i:www\\.)")

// Markdown escapes s so that it shows as plain text in the middle of a line of Markdown.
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
	s = Inert(s)
	if !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	fence := "``"
	for strings.Contains(s, fence) {
		fence += fence
	}
	return fence + " " + s + " " + fence
}
