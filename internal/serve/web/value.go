package web

import (
	"fmt"
	"html/template"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// briefChars is about how much of a value is shown where nothing is decided on it.
const briefChars = 20_000

// isInvisible reports whether a character draws nothing, passes for a space, or moves others.
func isInvisible(r rune) bool {
	const brailleBlank = '\u2800'
	if r == '\n' || r == '\t' || r == ' ' {
		return false
	}
	return !unicode.IsGraphic(r) || r == brailleBlank || unicode.In(r, unicode.Zs, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// markup builds HTML. Text enters it only through [markup.text].
type markup struct {
	strings.Builder
	// room is how many more characters of a value may be written.
	room int
	cut  bool
}

// text escapes s, and names each character that could not be seen.
func (m *markup) text(s string) {
	for s = strings.ToValidUTF8(s, string(utf8.RuneError)); s != ""; {
		at := strings.IndexFunc(s, isInvisible)
		if at < 0 {
			m.WriteString(template.HTMLEscapeString(s))
			return
		}
		r, size := utf8.DecodeRuneInString(s[at:])
		rest := strings.TrimLeft(s[at:], string(r))
		fmt.Fprintf(m, `%s<mark class="unseen">U+%04X`, template.HTMLEscapeString(s[:at]), r)
		if times := (len(s) - at - len(rest)) / size; times > 1 {
			fmt.Fprintf(m, "×%d", times)
		}
		m.WriteString("</mark>")
		s = rest
	}
}

// visible gives users' or models' text, set apart so that it can't reorder what is around it.
func visible(s any) template.HTML {
	var m markup
	m.text(fmt.Sprint(s))
	return template.HTML("<bdi>" + m.String() + "</bdi>")
}

// exact shows all of a value.
func exact(v any) template.HTML { return show(v, math.MaxInt) }

// brief shows a value, and says so if it leaves the end out.
func brief(v any) template.HTML { return show(v, briefChars) }

func show(v any, room int) template.HTML {
	m := markup{room: room}
	m.WriteString(`<div class="value">`)
	m.value(v)
	if m.cut {
		m.WriteString(`<p class="cut">This is long. The evidence file has the rest.</p>`)
	}
	m.WriteString(`</div>`)
	return template.HTML(m.String())
}

func (m *markup) value(v any) {
	object, _ := v.(map[string]any)
	list, _ := v.([]any)
	if s, ok := v.(string); ok {
		m.string(s)
		return
	} else if len(object)+len(list) == 0 {
		m.WriteString(`<span class="literal">`)
		m.text(m.take(string(value.Canonical(v))))
		m.WriteString(`</span>`)
		return
	}
	m.WriteString("<dl>")
	for _, key := range slices.Sorted(maps.Keys(object)) {
		m.member("<dt>", key, object[key])
	}
	for i, item := range list {
		m.member(`<dt class="index">`, "["+strconv.Itoa(i)+"]", item)
	}
	m.WriteString("</dl>")
}

// plainKey matches a key that needs no quotes to show where it begins and ends.
var plainKey = regexp.MustCompile(`^[\w.-]+$`)

func (m *markup) member(term, key string, v any) {
	m.cut = m.cut || m.room <= 0
	if m.cut {
		return
	}
	m.WriteString(term)
	if term == "<dt>" && !plainKey.MatchString(key) {
		m.quoted(m.take(key))
	} else {
		m.text(m.take(key))
	}
	m.WriteString("</dt><dd>")
	m.value(v)
	m.WriteString("</dd>")
}

// take spends room on s, and gives what fits.
func (m *markup) take(s string) string {
	fits := max(m.room, 1)
	m.room -= utf8.RuneCountInString(s) + 1
	if m.room >= -1 {
		return s
	}
	m.cut = true
	return text.Clip(s, fits)
}

func (m *markup) quoted(s string) {
	m.WriteString(`<bdi class="string" dir="ltr">`)
	m.text(s)
	m.WriteString(`</bdi>`)
}

var unifiedDiff = regexp.MustCompile(`(?m)^--- .*\n\+\+\+ .*\n@@ -\d`)

func (m *markup) string(s string) {
	s = m.take(s)
	switch {
	case unifiedDiff.MatchString(s):
		m.diff(s)
	case strings.Contains(s, "\n"):
		m.WriteString(`<div class="lines">`)
		m.text(s)
		m.WriteString(`</div>`)
	default:
		m.quoted(s)
	}
}

var hunkHead = regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)

// diff colours every line, and drops none. It counts a hunk's lines, so that an added
// line which begins with "++ " does not pass for a file's name.
func (m *markup) diff(s string) {
	m.WriteString(`<div class="lines diff">`)
	var old, added int
	for line := range strings.Lines(s) {
		class := "file"
		switch head := hunkHead.FindStringSubmatch(line); {
		case head != nil:
			class, old, added = "hunk", hunkLines(head[1]), hunkLines(head[2])
		case old <= 0 && added <= 0:
		case line[0] == '+':
			class, added = "added", added-1
		case line[0] == '-':
			class, old = "removed", old-1
		case line[0] == '\\':
			class = "hunk"
		default:
			class, old, added = "same", old-1, added-1
		}
		m.WriteString(`<span class="` + class + `">`)
		m.text(line)
		m.WriteString("</span>")
	}
	m.WriteString("</div>")
}

func hunkLines(count string) int {
	if n, err := strconv.Atoi(count); err == nil {
		return n
	}
	return 1
}
