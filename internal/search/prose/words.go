// Package prose cuts text into blocks, sentences and search terms. An index stores what
// it gives, so a change to any of them needs a new version of the index's analysis.
package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/pawl/pawl/internal/data/lazy"
)

const (
	maxTermBytes   = 64
	maxCachedWords = 100_000
)

// Analyzer turns words into terms, and remembers its work. The zero value is ready
// for use by one goroutine.
type Analyzer struct {
	terms map[string]string
}

// Word is a word as it was written, and the term under which it is searched.
type Word struct{ Text, Term string }

// Words gives the words of text that are worth searching for. A term has no case,
// accents or English ending. Letters part from digits, so IL-6 and IL6 are the same.
// A script that is written without spaces gives each character and each pair.
func (a *Analyzer) Words(text string) iter.Seq[Word] {
	return func(yield func(Word) bool) {
		for start := 0; start < len(text); {
			class, end := nextRun(text, start)
			word := text[start:end]
			switch {
			case class == unspaced && !a.pairs(word, yield):
				return
			case class == letter || class == digit:
				term := a.term(word, class)
				if word == "A" && start > 1 && text[start-1] == ' ' && classOf(rune(text[start-2])) == letter {
					term = "a" // as in "vitamin A"
				} else if strings.HasSuffix(text[:start], "'") || strings.HasSuffix(text[:start], "’") {
					if clitics.Has(word) {
						term = ""
					}
				}
				if term != "" && !yield(Word{word, term}) {
					return
				}
			}
			start = end
		}
	}
}

// Terms lists the terms of text, in order.
func (a *Analyzer) Terms(text string) (terms []string) {
	for word := range a.Words(text) {
		terms = append(terms, word.Term)
	}
	return terms
}

// TermsWithParts gives the terms by which text can be found. They are those of its words,
// and of the parts of a name such as maxRetryCount.
func (a *Analyzer) TermsWithParts(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range a.Words(text) {
			if !yield(word.Term) {
				return
			}
			if word.Text[0] < 'a' || word.Text[0] > 'z' || !strings.ContainsFunc(word.Text, unicode.IsUpper) || !camelCase().MatchString(word.Text) {
				continue
			}
			for _, part := range camelPart().FindAllString(word.Text, -1) {
				if term := a.term(part, letter); term != "" && !yield(term) {
					return
				}
			}
		}
	}
}

var (
	camelCase = lazy.Regexp(`^[a-z]{2,}(?:[A-Z][a-z]+)+$`)
	camelPart = lazy.Regexp(`[A-Z]?[a-z]+`)
)

func (a *Analyzer) pairs(run string, yield func(Word) bool) bool {
	chars := []rune(norm.NFKC.String(run))
	for i, r := range chars {
		// Only an ideograph or a Korean syllable means something alone.
		if s := string(r); (len(chars) == 1 || unicode.In(r, unicode.Han, unicode.Hangul)) && !yield(Word{s, s}) {
			return false
		}
		if i+1 < len(chars) {
			if s := string(chars[i : i+2]); !yield(Word{s, s}) {
				return false
			}
		}
	}
	return true
}

// term is empty for a stop word, unless that is in capitals, like WHO.
func (a *Analyzer) term(word string, class class) string {
	term, known := a.terms[word]
	if known {
		return term
	}
	switch term = fold(word); {
	case len(term) > maxTermBytes:
		term = strings.ToValidUTF8(term[:maxTermBytes], "")
	case class == digit:
		term = strings.ReplaceAll(term, ",", "")
	case stopWords.Has(term):
		if len(word) == 1 || word != strings.ToUpper(word) || operators.Has(term) {
			term = ""
		}
	default:
		env := snowballstem.NewEnv(term)
		english.Stem(env)
		term = env.Current()
	}
	if a.terms == nil || len(a.terms) >= maxCachedWords {
		a.terms = map[string]string{}
	}
	a.terms[strings.Clone(word)] = strings.Clone(term)
	return term
}

type class int

const (
	other class = iota
	letter
	digit
	unspaced
)

func classOf(r rune) class {
	switch {
	case 'a' <= r|0x20 && r|0x20 <= 'z':
		return letter
	case r < utf8.RuneSelf && (r < '0' || r > '9'):
		return other
	case unicode.IsNumber(r):
		return digit
	case !unicode.IsLetter(r) && !unicode.IsMark(r), unicode.Is(unicode.Variation_Selector, r):
		return other
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return letter
}

// nextRun finds the end of the characters of one class. A number keeps its decimal
// point and separators.
func nextRun(text string, start int) (class, int) {
	r, size := utf8.DecodeRuneInString(text[start:])
	class, end := classOf(r), start+size
	for ; end < len(text); end += size {
		if c := text[end]; class == letter && 'a' <= c && c <= 'z' {
			size = 1
			continue
		}
		r, size = utf8.DecodeRuneInString(text[end:])
		inNumber := class == digit && (r == '.' || r == ',') && end+1 < len(text) && '0' <= text[end+1] && text[end+1] <= '9'
		if classOf(r) != class && !inNumber && (class != unspaced || !unicode.Is(unicode.Mn, r)) {
			break
		}
	}
	return class, end
}

// fold drops case and accents, and all that is not part of a word.
func fold(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(word)
	}
	return strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f || classOf(r) == other && r != '.' {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(word)))
}

// Plain gives every word of text, without case, accents or punctuation, and with
// one space between each.
func Plain(text string) string {
	var words []string
	for start := 0; start < len(text); {
		class, end := nextRun(text, start)
		if class != other {
			words = append(words, fold(text[start:end]))
		}
		start = end
	}
	return strings.Join(words, " ")
}

// Set is a set of words.
type Set map[string]bool

// NewSet takes words with spaces between them.
func NewSet(words string) Set {
	set := Set{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Has reports whether the word, in lower case, is in the set.
func (s Set) Has(word string) bool { return s[strings.ToLower(word)] }

var (
	clitics = NewSet("s t d m re ve ll")
	// People write these in capitals for emphasis, and never as a name.
	operators = NewSet("and or not the of")
	stopWords = NewSet(`a about after again all also am an and any are aren as at be because been before being between
		both but by can cannot could couldn did didn do does doesn doing don during each either for from had hadn has
		hasn have haven having he her here hers him his how i if in into is isn it its itself just many may me might
		more most much must my neither no nor not of on only onto or other our ours own please same shall she should
		shouldn so some such tell than that the their theirs them then there these they this those through to too
		until upon us very via was wasn we were weren what when where whether which while who whom whose why will with
		within would wouldn you your yours`)
)
