package index

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/search/extract"
	"github.com/pawl/pawl/internal/search/prose"
)

const (
	maxDocumentBytes = extract.MaxTextBytes
	// maxBinaryBytes bounds a PDF or a Word file, which may be mostly pictures.
	maxBinaryBytes = 128 << 20
	maxIDBytes     = 1024
	maxTitleChars  = 500
)

// document is one file, or one line of JSON Lines.
type document struct {
	id, title, text string
	numeric         bool
	// line is 0 for a whole file.
	line int
	// start is where the text proper starts, after any front matter.
	start int
}

type kind int

const (
	unsupported kind = iota
	plainText
	markdown
	restructuredText
	webPage
	pdfFile
	wordFile
	jsonLines
)

// extensions names the kinds of file that are indexed, for messages.
const extensions = ".md, .mdx, .rst, .txt, .html, .pdf, .docx or .jsonl"

var kinds = map[string]kind{
	".txt": plainText, ".text": plainText, ".md": markdown, ".markdown": markdown, ".mdx": markdown, ".rst": restructuredText,
	".html": webPage, ".htm": webPage, ".xhtml": webPage, ".pdf": pdfFile, ".docx": wordFile, ".jsonl": jsonLines, ".ndjson": jsonLines,
}

func kindOf(name string) (k kind, stem string, zipped bool) {
	if stem = filepath.Base(name); strings.EqualFold(filepath.Ext(stem), ".gz") {
		stem, zipped = stem[:len(stem)-len(".gz")], true
	}
	ext := filepath.Ext(stem)
	return kinds[strings.ToLower(ext)], strings.TrimSuffix(stem, ext), zipped
}

// unreadable is a failure to get a file's bytes, which says nothing of its contents.
type unreadable struct{ error }

// brokenOff is a failure to read on from some line of JSON Lines.
type brokenOff struct{ unreadable }

func (b brokenOff) Unwrap() error { return b.unreadable }

func (b brokenOff) Error() string {
	return b.cause() + "; only the lines before this one were read, and no document of an earlier copy is removed"
}

func (u unreadable) Error() string { return "it can't be read: " + u.cause() }

func (u unreadable) cause() string {
	if path, ok := errors.AsType[*fs.PathError](u.error); ok {
		return path.Err.Error()
	} else if errors.Is(u.error, io.ErrUnexpectedEOF) || errors.Is(u.error, io.EOF) {
		return "the file is cut off"
	} else if errors.Is(u.error, gzip.ErrChecksum) {
		return "the file fails its checksum, so any of its text may be damaged"
	}
	return u.error.Error()
}

// read yields each document of a file, or why there is none in its place. An error
// with line 0 is about the whole file.
func read(ctx context.Context, f file, yield func(document, error) bool) {
	k, stem, zipped := kindOf(f.name)
	opened, err := os.Open(f.source)
	if err != nil {
		yield(document{}, unreadable{err})
		return
	}
	defer opened.Close()
	var r io.Reader = opened
	if zipped {
		if r, err = gzip.NewReader(r); err != nil {
			yield(document{}, unreadable{err})
			return
		}
	}
	if k == jsonLines {
		readLines(text.LineFeeds(text.Reader(r)), yield)
		return
	}
	content, err := readContent(ctx, k, r)
	d := document{id: f.name, title: content.Title, text: content.Text}
	switch k {
	case markdown:
		d.title, d.start = markdownTitle(d.text), len(frontMatter().FindString(d.text))
	case restructuredText:
		d.title = firstHeading(d.text)
	}
	d.title = text.Clip(cmp.Or(d.title, stem), maxTitleChars)
	if err == nil && strings.TrimSpace(d.text[d.start:]) == "" {
		err = errors.New("it has no text")
	}
	yield(d, err)
}

func readContent(ctx context.Context, k kind, r io.Reader) (content extract.Document, err error) {
	if k != pdfFile && k != wordFile {
		content.Text, err = readText(k, r)
		if err == nil && k == webPage {
			return extract.HTML(content.Text)
		}
		return content, err
	}
	data, err := readAtMost(r, maxBinaryBytes)
	if err != nil {
		return content, err
	} else if k == wordFile {
		return extract.Word(data)
	}
	content, err = extract.PDF(ctx, data)
	if errors.Is(err, extract.ErrNotRead) {
		err = unreadable{err}
	}
	return content, err
}

func readAtMost(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, unreadable{err}
	} else if len(data) > limit {
		return nil, extract.TooLarge(limit)
	}
	return data, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(k kind, r io.Reader) (string, error) {
	data, err := readAtMost(text.Reader(r), maxDocumentBytes)
	if err == nil && k == webPage {
		data, err = extract.DecodePage(data)
	}
	switch {
	case err != nil:
		return "", err
	case bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("it is binary, or UTF-16 with no byte order mark")
	case !utf8.Valid(data) && k == webPage:
		return "", errors.New("it is not UTF-8, and declares no other encoding that is known; save it as UTF-8")
	case !utf8.Valid(data):
		return "", errors.New("it is not UTF-8; save it as that")
	}
	return lineEnds.Replace(string(data)), nil
}

func firstHeading(source string) string {
	for block := range prose.Blocks(source) {
		if block.Kind == prose.Heading {
			return block.Title
		}
	}
	return ""
}

// frontMatter starts with a key, unlike the text between two rules.
var frontMatter = lazy.Regexp(`\A\s*---[ \t]*\n(?:#.*\n|\n)*[\w"'-]+:\s(?s:.*?)(?m:^)(?:---|\.\.\.)[ \t]*(?:\n+|\z)`)

// The title is that of the front matter, or a heading before any other text.
var markdownTitles = []func() *regexp.Regexp{
	lazy.Regexp(`\A\s*---[ \t]*\n(?:[^-\n].*\n|-[^-].*\n|\n)*?title:[ \t]*["']?(.+?)["']?[ \t]*\n`),
	lazy.Regexp(`\A\s*(?s:---[ \t]*\n.*?\n---\s*)?#{1,6}[ \t]+(.+?)(?:[ \t]+#+)?[ \t]*(?:\n|\z)`),
	lazy.Regexp(`\A\s*(\S.*?)[ \t]*\n={3,}`),
	lazy.Regexp(`(?m)^#[ \t]+(.+?)[ \t]*$`),
}

func markdownTitle(source string) string {
	for _, pattern := range markdownTitles {
		if found := pattern().FindStringSubmatch(source[:min(len(source), 4096)]); found != nil {
			return strings.ToValidUTF8(found[1], "")
		}
	}
	return ""
}

var opensArray = lazy.Regexp(`\A\s*\[\s*(?:\{|\z)`)

func readLines(r io.Reader, yield func(document, error) bool) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	var line []byte
	for number := 1; ; {
		part, err := buffered.ReadSlice('\n')
		if len(line) <= maxDocumentBytes {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if failed := err != nil && !errors.Is(err, io.EOF); failed && number == 1 {
			yield(document{}, unreadable{err})
			return
		} else if failed {
			yield(document{line: number}, brokenOff{unreadable{err}})
			return
		}
		if line = bytes.TrimSuffix(line, []byte("\n")); number == 1 && opensArray().Match(line) {
			yield(document{}, errors.New("it is one JSON array; put each object on a line of its own, as `jq -c '.[]'` does"))
			return
		} else if len(line) > maxDocumentBytes || len(bytes.TrimSpace(line)) > 0 {
			d, problem := parseLine(line)
			if d.line = number; !yield(d, problem) {
				return
			}
		}
		if err != nil {
			return
		}
		line, number = line[:0], number+1
	}
}

func parseLine(line []byte) (d document, err error) {
	if len(line) > maxDocumentBytes {
		return d, extract.TooLarge(maxDocumentBytes)
	}
	v, err := value.Parse(line)
	if err != nil {
		return d, err
	}
	object, _ := v.(map[string]any)
	switch value.TypeName(object["id"]) {
	case "integer", "number":
		d.numeric = true
	case "string":
	default:
		return d, errors.New(`it needs an "id" that is a string or a number`)
	}
	d.id = value.Text(object["id"])
	title, titled := object["title"].(string)
	body, hasText := object["text"].(string)
	switch {
	case d.id == "" || len(d.id) > maxIDBytes:
		return d, fmt.Errorf(`its "id" must have from 1 to %d bytes`, maxIDBytes)
	case !titled && object["title"] != nil:
		return d, errors.New(`its "title" is not a string`)
	case !hasText:
		return d, errors.New(`it needs a "text" that is a string`)
	case strings.TrimSpace(title) == "" && strings.TrimSpace(body) == "":
		return d, errors.New("it has no text")
	}
	d.title, d.text = text.Clip(title, maxTitleChars), body
	return d, nil
}
