package prose

import (
	"strings"
	"unicode/utf8"
)

// CountWords takes two characters for a word in a script without spaces.
func CountWords(text string) (n int) {
	for start := 0; start < len(text); {
		class, end := nextRun(text, start)
		if class == unspaced {
			n += utf8.RuneCountInString(text[start:end]) / 2
		} else if class != other {
			n++
		}
		start = end
	}
	return n
}

// HasExcerpt reports whether part is in text, with no word or number cut at its ends.
func HasExcerpt(text, part string) bool {
	const maxTries = 100
	for from, tries := 0, 0; part != "" && tries < maxTries; tries++ {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		} else if !cuts(text, from+i) && !cuts(text, from+i+len(part)) {
			return true
		}
		from += i + 1
	}
	return false
}

// cuts reports whether an offset lies within a word or a number.
func cuts(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	isDigit := func(i int) bool { return i >= 0 && i < len(text) && '0' <= text[i] && text[i] <= '9' }
	joinsDigits := func(i int) bool { return isDigit(i-1) && isDigit(i+1) && (text[i] == '.' || text[i] == ',') }
	spaced := func(r rune) bool { return classOf(r) == letter || classOf(r) == digit }
	return spaced(before) && spaced(after) || joinsDigits(at) || joinsDigits(at-1)
}
