package research

import (
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/data/lazy"
)

var (
	// bracketed matches what may be the definition of an acronym, as in "brown fat (BF)".
	bracketed   = lazy.Regexp(`\((\p{Lu}[\pL\d]{0,6}\p{Lu})s?\)`)
	acronymLike = lazy.Regexp(`\(?\b(\p{Lu}[\pL\d]{0,6}\p{Lu})s?\b\)?`)
)

// acronyms has the words that each acronym stands for. A text that has defined one goes on
// to give its findings in it, while a query spells it out.
type acronyms map[string]string

// acronymsIn finds the definitions in a text. The words before the bracket must have the
// acronym's letters in order, and start with its first (Schwartz and Hearst, 2003).
func acronymsIn(text string) acronyms {
	a := acronyms{}
	const maxWordsBytes = 80
	for _, at := range bracketed().FindAllStringSubmatchIndex(text, -1) {
		short := []rune(strings.ToLower(text[at[2]:at[3]]))
		before := []rune(strings.TrimSpace(text[max(0, at[0]-maxWordsBytes):at[0]]))
		for i := len(before) - 1; i >= 0 && len(short) > 0; i-- {
			startsWord := i == 0 || !unicode.IsLetter(before[i-1])
			if unicode.ToLower(before[i]) != short[len(short)-1] || len(short) == 1 && !startsWord {
				continue
			}
			short = short[:len(short)-1]
			if len(short) == 0 {
				a[text[at[2]:at[3]]] = string(before[i:])
			}
		}
	}
	return a
}

// spellOut puts each known acronym's words before it, except where it is being defined.
func (a acronyms) spellOut(text string) string {
	if len(a) == 0 {
		return text
	}
	return acronymLike().ReplaceAllStringFunc(text, func(found string) string {
		words := a[strings.TrimSuffix(strings.Trim(found, "()"), "s")]
		if words == "" || strings.HasPrefix(found, "(") && strings.HasSuffix(found, ")") {
			return found
		}
		return words + " " + found
	})
}
