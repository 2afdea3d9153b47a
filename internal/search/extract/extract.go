// Package extract gets the text that a reader sees out of a web page, a PDF or a Word
// file.
//
// The text has an empty line between paragraphs. A heading is marked as in Markdown,
// and preformatted lines are indented. Nothing else is added, so a quote of any
// paragraph has only the document's own words.
package extract

import (
	"cmp"
	"fmt"
	"strings"
)

// MaxTextBytes is the most text that one document may have.
const MaxTextBytes = 16 << 20

// TooLarge is the error for a file or a text that has more bytes than a limit.
func TooLarge(limit int) error {
	return fmt.Errorf("it is larger than the limit of %d MiB; split it", limit>>20)
}

// Document is what was read from a file.
type Document struct {
	// Title is the file's own, or else its first heading. It may be empty.
	Title string
	Text  string
}

// builder puts a document together from its paragraphs.
type builder struct {
	title, firstHeading string
	text                strings.Builder
}

// paragraph adds a heading of a level from 1 to 6, or ordinary text if level is 0.
func (b *builder) paragraph(level int, text string) {
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	if level > 0 {
		text = strings.Join(strings.Fields(text), " ")
		b.firstHeading = cmp.Or(b.firstHeading, text)
		b.text.WriteString(strings.Repeat("#", min(level, 6)) + " ")
	}
	b.text.WriteString(text + "\n\n")
}

func (b *builder) preformatted(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	for line := range strings.Lines(strings.Trim(text, "\n")) {
		b.text.WriteString("    " + line)
	}
	b.text.WriteString("\n\n")
}

func (b *builder) document() (Document, error) {
	if b.text.Len() > MaxTextBytes {
		return Document{}, TooLarge(MaxTextBytes)
	}
	return Document{cmp.Or(b.title, b.firstHeading), b.text.String()}, nil
}
