package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// The marks before each line of a text, and before the rest of one that is too wide. No
// line of pawl's own starts with either.
const (
	lineMark = "| "
	restMark = ": "
)

// valueLines gives a whole value. A long object takes a line for each key, and a text of
// several lines is shown as those. columns is the room for them, or zero for any.
func valueLines(v any, prefix string, columns int) (lines []string) {
	const width, step = 90, "  "
	whole := prefix + string(value.Canonical(v))
	object, _ := v.(map[string]any)
	if !multiline(v) && (len(whole) <= width || len(object) == 0) {
		return []string{whole}
	}
	indent := ""
	if prefix != "" {
		lines, indent = []string{strings.TrimSpace(prefix)}, step
	}
	if columns > 0 {
		columns = max(columns-len(indent), 1)
	}
	add := func(more []string) {
		for _, line := range more {
			lines = append(lines, indent+line)
		}
	}
	switch v := v.(type) {
	case string:
		lines = []string{prefix + textHeading(v)}
		add(textLines(v, columns))
	case []any:
		for i, item := range v {
			add(valueLines(item, fmt.Sprintf("[%d]: ", i), columns))
		}
	default:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			add(valueLines(object[key], string(value.Canonical(key))+": ", columns))
		}
	}
	return lines
}

// multiline reports whether a value has a text of several lines in it.
func multiline(v any) bool {
	switch v := v.(type) {
	case string:
		return strings.Contains(strings.TrimSuffix(v, "\n"), "\n")
	case []any:
		return slices.ContainsFunc(v, multiline)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), multiline)
	}
	return false
}

func textHeading(s string) string {
	body, ended := strings.CutSuffix(s, "\n")
	heading := text.Count(strings.Count(body, "\n")+1, "line")
	if !ended {
		heading += ", with no final newline"
	}
	return heading
}

// textLines doubles backslashes, so that no text reads as an escape. It breaks a wide
// line itself, as a terminal would start the rest where pawl's own lines start.
func textLines(s string, columns int) (lines []string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(s, "\n"), "\n") {
		out, used := []byte(lineMark), len(lineMark)
		for _, r := range line {
			shown := strings.Repeat(`\`, 2)
			if r != '\\' {
				shown = text.Inert(string(r))
			}
			wide := len(shown)
			if r > unicode.MaxASCII && unicode.IsGraphic(r) {
				wide = 2 // the most that a terminal gives it
			}
			if columns > 0 && used+wide > columns && used > len(lineMark) {
				lines, out, used = append(lines, string(out)), []byte(restMark), len(restMark)
			}
			out, used = append(out, shown...), used+wide
		}
		lines = append(lines, string(out))
	}
	return lines
}
