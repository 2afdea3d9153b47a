package extract

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
)

// maxPartBytes bounds each part of a Word file once it is unzipped.
const maxPartBytes = 64 << 20

var (
	bodyPart     = lazy.Regexp(`^word/document\d*\.xml$`)
	headingStyle = lazy.Regexp(`(?i)^(?:heading ?([1-9])|title)$`)

	errNotWord = errors.New("it is damaged, needs a password, or is no Word file; save it again as .docx")
)

// Word reads a .docx file's paragraphs, tables and notes, with tracked changes accepted.
// It leaves out hidden text, comments, and the headers and footers of pages.
func Word(data []byte) (Document, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Document{}, errNotWord
	}
	body := slices.IndexFunc(archive.File, func(f *zip.File) bool { return bodyPart().MatchString(f.Name) })
	if body < 0 {
		return Document{}, errNotWord
	}
	w := wordReader{styleLevels: map[string]int{}}
	for _, name := range []string{"word/styles.xml", archive.File[body].Name, "word/footnotes.xml", "word/endnotes.xml"} {
		if i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == name }); i >= 0 {
			if err := w.readPart(archive.File[i]); err != nil {
				return Document{}, err
			}
		}
	}
	return w.document()
}

// wordReader follows the elements of WordprocessingML by their local names.
type wordReader struct {
	builder
	// styleLevels has the heading level of each style, by its id. The ids are translated
	// into the author's language, and the names are not.
	styleLevels map[string]int
	// style is the id of the style that is being defined.
	style string

	// line is the paragraph or the table row so far, and level is its heading level.
	line  strings.Builder
	level int
	// openRows counts the table rows, and openIgnored the ignored elements, that have not ended.
	openRows, openIgnored int
	inText, hiddenRun     bool
}

// ignoredElements hold text that has moved away, formatting that was changed, a second
// copy of a drawing for older programs, and the positions of tab stops.
var ignoredElements = []string{"moveFrom", "pPrChange", "rPrChange", "Fallback", "tabs"}

func (w *wordReader) readPart(part *zip.File) error {
	// archive/zip fails on a part that is larger than it says.
	if part.UncompressedSize64 > maxPartBytes {
		return fmt.Errorf("its %s unzips to more than the limit of %d MiB; split it", part.Name, maxPartBytes>>20)
	}
	r, err := part.Open()
	if err != nil {
		return errNotWord
	}
	defer r.Close()
	// RawToken keeps no stack of open elements, so deep nesting costs no memory.
	for decoder := xml.NewDecoder(text.Reader(r)); ; {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errNotWord
		}
		switch t := token.(type) {
		case xml.StartElement:
			if slices.Contains(ignoredElements, t.Name.Local) {
				w.openIgnored++
			} else if w.openIgnored == 0 {
				w.start(t)
			}
		case xml.EndElement:
			if slices.Contains(ignoredElements, t.Name.Local) {
				w.openIgnored--
			} else if w.openIgnored == 0 {
				w.end(t.Name.Local)
			}
		case xml.CharData:
			if w.inText && !w.hiddenRun {
				w.line.Write(t)
			}
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// levelOfStyle gives the heading level that a style's name stands for, or 0.
func levelOfStyle(name string) int {
	found := headingStyle().FindStringSubmatch(name)
	if found == nil {
		return 0
	}
	level, _ := strconv.Atoi(found[1]) // The title has no number, and so comes above Heading 1.
	return level + 1
}

func (w *wordReader) start(element xml.StartElement) {
	switch value := attribute(element, "val"); element.Name.Local {
	case "style":
		w.style = attribute(element, "styleId")
	case "name":
		w.styleLevels[w.style] = levelOfStyle(value)
	case "pStyle":
		w.level = max(w.styleLevels[value], levelOfStyle(value))
	case "p":
		w.endParagraph() // A text box has paragraphs within a paragraph.
	case "tr":
		w.openRows++
	case "r":
		w.hiddenRun = false
	case "vanish":
		w.hiddenRun = !slices.Contains([]string{"0", "false", "off"}, value)
	case "t":
		w.inText = true
	case "tab":
		w.line.WriteByte('\t')
	case "br", "cr":
		w.line.WriteByte('\n')
	case "noBreakHyphen":
		w.line.WriteByte('-')
	}
}

func (w *wordReader) end(name string) {
	switch name {
	case "t":
		w.inText = false
	case "tr":
		w.openRows--
		w.endParagraph()
	case "p":
		w.endParagraph()
	}
}

// endParagraph keeps the cells of a table's row together, as one paragraph.
func (w *wordReader) endParagraph() {
	if w.openRows <= 0 {
		w.paragraph(w.level, w.line.String())
		w.line.Reset()
	} else if !strings.HasSuffix(w.line.String(), " ") {
		w.line.WriteByte(' ')
	}
	w.level = 0
}
