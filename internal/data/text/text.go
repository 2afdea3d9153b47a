// Package text has the string helpers that messages and files share.
package text

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agext/levenshtein"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader gives r as UTF-8. A byte order mark says what r's encoding is, and is dropped.
func Reader(r io.Reader) io.Reader {
	return transform.NewReader(r, textunicode.BOMOverride(transform.Nop))
}

// ReadAll reads r through a [Reader], and fails if that gives more than limit bytes.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(Reader(r), int64(limit)+1))
	if err == nil && len(data) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB; split it, or let a tool read the large part", limit>>20)
	}
	return data, err
}

// Hint gives the end of a message about an unknown name. It suggests the closest known
// name or, if none is close, lists the first few.
func Hint(name string, known []string) string {
	const mostListed, longestCompared = 24, 100
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	name = strings.ToLower(Clip(name, longestCompared))
	best, least := "", len(name)/3+2
	for _, candidate := range known {
		d := levenshtein.Distance(name, strings.ToLower(Clip(candidate, longestCompared)), nil)
		if d < least && d < utf8.RuneCountInString(candidate) {
			best, least = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) == 0:
		return ""
	case len(known) > mostListed:
		known = append(known[:mostListed], "…")
	}
	return "; expected one of: " + strings.Join(known, ", ")
}

// Clip keeps the first n characters of s, and marks a cut with an ellipsis.
func Clip(s string, n int) string {
	for i := range s {
		if n == 0 {
			return s[:i] + "…"
		}
		n--
	}
	return s
}

// Inert makes s safe on one line of a terminal: whatever could move the cursor,
// recolour, hide or reorder text is written as an escape.
func Inert(s string) string {
	var out strings.Builder
	for _, r := range strings.ToValidUTF8(s, string(utf8.RuneError)) {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
	}
	return out.String()
}

// Count gives "1 call" or "2 calls".
func Count[N ~int | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Path joins states with arrows, and leaves out the middle if there are more than most.
func Path(states []string, most int) string {
	if n := len(states); n > most {
		states = slices.Concat(states[:most/2], []string{fmt.Sprintf("(%d more)", n-most/2*2)}, states[n-most/2:])
	}
	return strings.Join(states, " → ")
}

// Length writes a length of time as a machine would: 2h or 7d, not 2h0m0s or 168h0m0s.
func Length(d time.Duration) string {
	const day = 24 * time.Hour
	written := d.String()
	switch {
	case d == 0:
		return written
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour == 0:
		return strings.TrimSuffix(written, "0m0s")
	case d%time.Minute == 0:
		return strings.TrimSuffix(written, "0s")
	}
	return written
}
