// Package names scores how likely two names of people or companies are to be the
// same name, from 0 to 100.
//
// Words are compared by sound (sound.go), paired off in any order (score.go), and
// weighed by how rare they are among the names that are searched (index.go). The
// costs were fitted to real aliases. The kyc example's README has the method, and
// TestAccuracy in package sdn measures any change to them.
package names

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxNameChars  = 500
	maxQueryWords = 20
	// maxJoinedWords is how many neighbouring words may be written as one, as
	// Abd al-Nur is also written Abdalnur.
	maxJoinedWords = 3
)

// Name is a name that has been split into words.
type Name struct {
	// Spelling is the name as it was written.
	Spelling string
	words    []word
}

type word struct {
	letters string
	role    role
}

// role is the part that a word plays in its name. Only a name that is written as
// "SURNAME, Given" shows which words are the surname and the given names.
type role uint8

const (
	plainWord role = iota
	// A minorWord is a particle, a title or a company's legal form.
	minorWord
	firstSurname
	firstGivenName
	// A furtherName is a middle name, a patronymic or a second surname.
	furtherName
)

var (
	particles = strings.Fields(`al el ul ad ar as ash at az bin ben ibn bint binti ould
		da das de del della der di dos du la las le los van von y`)
	connectives = strings.Fields("and of the")
	titles      = strings.Fields(`mr mrs ms miss dr prof sir jr general colonel
		haji hajji haj hajj alhaj mullah maulana maulavi qari shaykh sheikh sheik`)
	legalForms = strings.Fields(`ab ag ao bv cjsc co company corp corporation cv est fz fzc fzco fze gmbh
		inc incorporated joint jsc kg liability limited llc llp lp ltd ltda nv oao ojsc ooo pao pjsc plc pte pty pvt
		rl sa sac sal sarl sas spa sro srl stock zao`)
	// placeholders fill a form's field for a name that a person lacks: FNU is "first name unknown".
	placeholders = strings.Fields("fnu lnu nfn nln nmn")
	minorWords   = slices.Concat(particles, connectives, titles, legalForms, placeholders)
)

var abbreviations = map[string]string{
	"md": "muhammad", "mhd": "muhammad", "mohd": "muhammad", "muhd": "muhammad",
	"intl": "international", "natl": "national", "bros": "brothers",
}

// Parse splits a name into words, with no regard to case, accents or punctuation.
func Parse(spelling string) (Name, error) {
	folded := fold(spelling)
	if utf8.RuneCountInString(folded) > maxNameChars {
		return Name{}, fmt.Errorf("the name is longer than the limit of %d characters", maxNameChars)
	}
	beforeComma, afterComma, _ := strings.Cut(folded, ",")
	surnames, givenNames := splitWords(beforeComma), splitWords(afterComma)
	if len(surnames) > 0 && len(givenNames) > 0 {
		promoteLoneParticle(surnames)
		promoteLoneParticle(givenNames)
	}
	if slices.ContainsFunc(surnames, word.isMajor) && slices.ContainsFunc(givenNames, word.isMajor) {
		assignRoles(surnames, firstSurname)
		assignRoles(givenNames, firstGivenName)
	}
	words := append(givenNames, surnames...)
	if len(words) == 0 {
		return Name{}, errors.New("the name has no letters")
	}
	return Name{Spelling: spelling, words: words}, nil
}

// ParseQuery is Parse for a name that is searched for. It refuses a name in another
// script, which would match nothing and so look clear.
func ParseQuery(spelling string) (Name, error) {
	name, err := Parse(spelling)
	if err != nil {
		return Name{}, err
	}
	if len(name.words) > maxQueryWords {
		return Name{}, fmt.Errorf("the name has more than the limit of %d words", maxQueryWords)
	}
	for _, r := range joinLetters(name.words) {
		if r >= utf8.RuneSelf {
			return Name{}, fmt.Errorf("the name has %q (%U), which can't be compared with a list in Latin letters; spell it as a passport does", r, r)
		}
	}
	return name, nil
}

// plainLetters spells the Latin letters that Unicode does not split into a letter
// and an accent, and drops what is written for an apostrophe.
var plainLetters = strings.NewReplacer(
	"ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i", "ħ", "h", "ŋ", "n", "ə", "a",
	"'", "", "’", "", "‘", "", "`", "", "ʼ", "", "ʻ", "", "ʿ", "", "ʾ", "",
)

// fold gives text in lower case, without accents or invisible characters.
func fold(text string) string {
	decomposed := norm.NFKD.String(strings.ReplaceAll(text, "´", "'"))
	return plainLetters.Replace(strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.In(r, unicode.Mn, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(r)
	}, decomposed))
}

func splitWords(folded string) []word {
	var words []word
	for field := range strings.FieldsSeq(folded) {
		parts := strings.FieldsFunc(field, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		// A legal form is one word, even if it is written with full stops, as S.A.R.L. is.
		if len(parts) > 1 && slices.Contains(legalForms, strings.Join(parts, "")) {
			parts = []string{strings.Join(parts, "")}
		}
		for _, letters := range parts {
			next := word{letters: letters}
			if inFull, ok := abbreviations[letters]; ok {
				next.letters = inFull
			} else if slices.Contains(minorWords, letters) {
				next.role = minorWord
			}
			words = append(words, next)
		}
	}
	return words
}

// promoteLoneParticle takes a particle for a name if it is the whole surname or the only
// given name, as in "DU, Bin".
func promoteLoneParticle(words []word) {
	if len(words) == 1 && slices.Contains(particles, words[0].letters) {
		words[0].role = plainWord
	}
}

// assignRoles gives the first major word the role first, and marks the rest as further names.
func assignRoles(words []word, first role) {
	next := first
	for i := range words {
		if words[i].isMajor() {
			words[i].role, next = next, furtherName
		}
	}
}

func (w word) isMajor() bool { return w.role != minorWord }

// isFull reports whether a word is a major one that is written out, and not an initial.
func (w word) isFull() bool { return w.isMajor() && len(w.letters) > 1 }

func joinLetters(words []word) string {
	var joined string
	for _, w := range words {
		joined += w.letters
	}
	return joined
}
