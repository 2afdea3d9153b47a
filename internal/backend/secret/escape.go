package secret

import (
	"encoding/hex"
	"html"
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxEscapeLayers reaches a secret in a URL in JSON, or in JSON in JSON.
const maxEscapeLayers = 2

// escaping is a way to write characters as others. Encoders differ in which
// characters they escape, so a text is unescaped and then searched.
type escaping struct {
	starts string // the bytes with which an escape can begin
	// read gives the meaning and the length of the escape that begins text, or a
	// length of 0.
	read func(text string) (string, int)
}

var escapings = []escaping{
	{`\`, readBackslash},
	{"%", readPercent},
	{"&", readEntity},
	{"\r\n", func(string) (string, int) { return "", 1 }},
}

// escape is where one escape lies in a text, and where its meaning lies once the
// text is unescaped.
type escape struct{ start, end, plainStart, plainEnd int }

type escapes []escape

// undo unescapes text. It finds no escapes when there is nothing to undo.
func (e escaping) undo(text string) (string, escapes) {
	var plain strings.Builder
	var found escapes
	done := 0
	for at := 0; ; {
		i := strings.IndexAny(text[at:], e.starts)
		if i < 0 {
			break
		}
		at += i
		meaning, n := e.read(text[at:])
		if n == 0 {
			at++
			continue
		}
		plain.WriteString(text[done:at])
		found = append(found, escape{start: at, end: at + n, plainStart: plain.Len(), plainEnd: plain.Len() + len(meaning)})
		plain.WriteString(meaning)
		at += n
		done = at
	}
	if found == nil {
		return text, nil
	}
	plain.WriteString(text[done:])
	return plain.String(), found
}

// locate moves a span of the unescaped text to the text itself.
func (all escapes) locate(s span) span {
	s.start, _ = all.source(s.start)
	_, s.end = all.source(s.end - 1)
	return s
}

// source gives the bytes of the text that one unescaped byte came from.
func (all escapes) source(plain int) (start, end int) {
	after := sort.Search(len(all), func(i int) bool { return all[i].plainStart > plain })
	if after == 0 {
		return plain, plain + 1
	}
	last := all[after-1]
	if plain < last.plainEnd {
		return last.start, last.end
	}
	start = last.end + plain - last.plainEnd
	return start, start + 1
}

// readBackslash reads the escapes of JSON and of quoted strings.
func readBackslash(text string) (string, int) {
	const unitBytes = len(`\u0000`)
	if len(text) > 1 && strings.Contains(`/'"`, text[1:2]) {
		return text[1:2], 2
	}
	if high := readUnit(text); utf16.IsSurrogate(high) {
		if r := utf16.DecodeRune(high, readUnit(text[unitBytes:])); r != utf8.RuneError {
			return string(r), 2 * unitBytes
		}
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, 0)
	switch {
	case err != nil:
		return "", 0
	case r >= utf8.RuneSelf && !multibyte:
		return string([]byte{byte(r)}), len(text) - len(rest)
	}
	return string(r), len(text) - len(rest)
}

// readUnit reads a \uXXXX, or gives 0.
func readUnit(text string) rune {
	digits, ok := strings.CutPrefix(text, `\u`)
	if !ok || len(digits) < 4 {
		return 0
	}
	unit, _ := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit)
}

func readPercent(text string) (string, int) {
	const n = len("%00")
	if len(text) < n {
		return "", 0
	}
	meaning, err := hex.DecodeString(text[1:n])
	if err != nil {
		return "", 0
	}
	return string(meaning), n
}

func readEntity(text string) (string, int) {
	n := strings.IndexByte(text[:min(len(text), len("&#x10FFFF;"))], ';') + 1
	meaning := html.UnescapeString(text[:n])
	if utf8.RuneCountInString(meaning) != 1 {
		return "", 0
	}
	return meaning, n
}
