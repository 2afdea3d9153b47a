package text

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A word is a row of letters and digits, in any case, or one character of a script that has no
// spaces. Two words with no space between them also make a pair, so that INV-77 is found as itself.

// IndexWords yields the words and pairs by which a text is found.
func IndexWords(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for field := range strings.FieldsSeq(s) {
			words := wordsOfField(field)
			for i, word := range words {
				if !yield(word) || i > 0 && !yield(words[i-1]+"-"+word) {
					return
				}
			}
		}
	}
}

// SearchWords gives those that a text must have, to be found by a search.
func SearchWords(search string) (wanted []string) {
	for field := range strings.FieldsSeq(search) {
		words := wordsOfField(field)
		if len(words) == 1 {
			wanted = append(wanted, words[0])
		}
		for i := 1; i < len(words); i++ {
			wanted = append(wanted, words[i-1]+"-"+words[i])
		}
	}
	return wanted
}

// maxFieldBytes is how much of a text with no space is looked at.
const maxFieldBytes = 1024

func wordsOfField(field string) (words []string) {
	field = strings.ToLower(norm.NFKC.String(field[:min(len(field), maxFieldBytes)]))
	start := 0
	for i, r := range field + " " {
		alone := r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
		if !alone && (unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)) {
			continue
		}
		if i > start {
			words = append(words, field[start:i])
		}
		if alone {
			words = append(words, string(r))
		}
		start = i + utf8.RuneLen(r)
	}
	return words
}
