package extract

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ledongthuc/pdf"

	"github.com/pawl/pawl/internal/data/lazy"
)

// parsePDF may panic or never return, so only a reader's process calls it.
func parsePDF(data []byte) (Document, error) {
	// The parser insists on a version up to 1.7 alone on its line, and on nothing after
	// the last marker. What version 2 adds has no bearing on text.
	if bytes.HasPrefix(data, []byte("%PDF-")) {
		copy(data, "%PDF-1.7\n")
	}
	if end := bytes.LastIndex(data, []byte("%%EOF")); end >= 0 {
		data = data[:end+len("%%EOF")]
	}
	file, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if errors.Is(err, pdf.ErrInvalidPassword) || err != nil && strings.Contains(err.Error(), "encryption") {
		return Document{}, errors.New("it is encrypted; save a copy that has no password")
	} else if err != nil {
		return Document{}, errDamagedPDF
	}
	reader := pageReader{fonts: map[string]*font{}}
	for number := 1; number <= file.NumPage(); number++ {
		page := file.Page(number)
		if page.V.IsNull() {
			return Document{}, errDamagedPDF
		}
		reader.readPage(page)
	}
	switch {
	case reader.unknownGlyphs > reader.knownGlyphs:
		return Document{}, errors.New("its fonts don't say which letters they draw, so it has no text to index; run OCR on it first")
	case reader.knownGlyphs == 0:
		return Document{}, errors.New("it has no text, and may be a scan; run OCR on it first")
	}
	b := builder{title: strings.Trim(strings.ToValidUTF8(file.Trailer().Key("Info").Key("Title").Text(), ""), " \x00")}
	b.addLines(reader.lines)
	return b.document()
}

// line is a line of a page. Its measures are in points, and y grows upwards.
type line struct {
	text        []byte
	left, right float64
	y           float64
	// size is that of its largest letters.
	size float64
}

var (
	bullet    = lazy.Regexp(`^(?:[•◦▪‣●–-]|\d{1,3}[.)])\s`)
	ligatures = strings.NewReplacer("ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl")
)

// addLines joins lines into paragraphs. One in larger letters than most is a heading.
func (b *builder) addLines(lines []line) {
	const maxHeadingBytes = 200
	bodySize := commonestSize(lines)
	for len(lines) > 0 {
		n := 1
		for n < len(lines) && lines[n].continues(lines[n-1]) {
			n++
		}
		text, level := ligatures.Replace(unwrap(lines[:n])), 0
		if ratio := lines[0].size / bodySize; ratio >= 1.15 && len(text) <= maxHeadingBytes {
			level = max(1, 7-int(ratio*3)) // The larger the letters, the higher the level.
		}
		b.paragraph(level, text)
		lines = lines[n:]
	}
}

func commonestSize(lines []line) float64 {
	bytesBySize := map[float64]int{}
	for _, l := range lines {
		bytesBySize[math.Round(l.size*2)/2] += len(l.text)
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(bytesBySize)), func(a, b float64) int { return bytesBySize[a] - bytesBySize[b] })
}

// continues reports whether a line is in the same paragraph as the one before it.
func (l line) continues(previous line) bool {
	if math.Abs(l.size-previous.size) > 0.12*l.size {
		return false
	}
	drop := previous.y - l.y
	// A sentence may run on past wide spacing, or into the next column.
	first, _ := utf8.DecodeRune(l.text)
	last, _ := utf8.DecodeLastRune(bytes.TrimSpace(previous.text))
	return drop > 0 && drop < 1.6*l.size || unicode.IsLower(first) && (unicode.IsLower(last) || last == ',' || last == '-')
}

// unwrap undoes the line breaks and hyphens that only fitted a paragraph to its page.
func unwrap(lines []line) string {
	width := 0.0
	for _, l := range lines {
		width = max(width, l.right-l.left)
	}
	var text []byte
	for i, l := range lines {
		first, _ := utf8.DecodeRune(l.text)
		stem, hyphenated := bytes.CutSuffix(text, []byte("-"))
		last, _ := utf8.DecodeLastRune(stem)
		switch {
		case i == 0:
		case hyphenated && unicode.IsLower(last) && unicode.IsLower(first):
			text = stem
		case lines[i-1].right-lines[i-1].left < 0.7*width || bullet().Match(l.text):
			text = append(text, '\n')
		case !unicode.In(first, unicode.Han, unicode.Hiragana, unicode.Katakana):
			text = append(text, ' ')
		}
		text = append(text, bytes.TrimSpace(l.text)...)
	}
	return string(text)
}
