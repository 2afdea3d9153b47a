package trust

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/pawl/pawl/internal/data/lazy"
)

// A value matches trusted text only as whole words, character for character. A word runs from
// space to space, so no part of an address, a path, a date or an amount is a word. The only
// spellings that count as one are those that name the same thing: see [keyOf].

// span is where a word lies in its text.
type span struct{ start, end int32 }

func (s span) of(text string) string { return text[s.start:s.end] }

const (
	separators = "\"`<>()[]{}|;,“”„«»‘、。，；：！？（）「」"
	openers    = "'*#@$€£¥"
	closers    = ".:!?'’*…"
)

var (
	// groupedAccount is an IBAN in groups of four. Its last group has a digit, so that it takes in no word after it.
	groupedAccount = lazy.Regexp(`^[A-Za-z]{2}\d\d([ -][A-Za-z\d]{4}){2,7}?([ -][A-Za-z]{0,3}\d[A-Za-z\d]{0,3})+\b`)
	account        = lazy.Regexp(`^[A-Za-z]{2}\d\d[A-Za-z\d]{0,11}\d{7}[A-Za-z\d]{0,19}$`)
	address        = lazy.Regexp(`^[A-Za-z\d._%+'-]+@[A-Za-z\d-]+(\.[A-Za-z\d-]+)+$`)
	link           = lazy.Regexp(`^([Hh][Tt][Tt][Pp][Ss]?://)?((?:[A-Za-z\d-]+\.)+[A-Za-z]{2,}(?::\d+)?)([/?#].*)?$`)
	number         = lazy.Regexp(`^-?(0|[1-9]\d*)\.\d\d?$`)
	// label is what may stand before an address with no space, as in mailto:ann@example.com.
	label = lazy.Regexp(`^[A-Za-z_]+[:=]`)
	// runOn is a link or an address, and the next sentence with no space before it.
	runOn = lazy.Regexp(`^((?:https?://|www\.|[^@/]+@)[a-z\d.-]+\.[a-z]{2,})\.[A-Z][a-z]{2,}$`)
)

// split finds the words of a text.
func split(text string) (words []span) {
	for at := 0; at < len(text); {
		end := wordEnd(text, at)
		if end == at {
			_, size := utf8.DecodeRuneInString(text[at:])
			at += size
			continue
		}
		word := strings.TrimLeft(text[at:end], openers)
		start := end - len(word)
		if len(word) >= 4 && isDigit(word[2]) && isDigit(word[3]) {
			if grouped := groupedAccount().FindString(text[start:]); len(grouped) > len(word) {
				word, end = grouped, start+len(grouped)
			}
		}
		word = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(word, closers), "'s"), "’s")
		if strings.Count(word, ".") > 1 {
			if match := runOn().FindStringSubmatch(word); match != nil {
				word, end = match[1], start+len(match[1])+1
			}
		}
		if strings.Contains(word, "@") {
			if n := len(label().FindString(word)); address().MatchString(word[n:]) {
				word, start = word[n:], start+n
			}
		}
		if word != "" {
			words = append(words, span{int32(start), int32(start + len(word))})
		}
		at = end
	}
	return words
}

// wordEnd gives the place of the next separator. In scripts that put no space around a word,
// each character is one.
func wordEnd(text string, start int) int {
	for i, r := range text[start:] {
		at := start + i
		switch {
		case r == ',' && i > 0 && isDigit(text[at-1]) && at+1 < len(text) && isDigit(text[at+1]):
		case unicode.IsSpace(r) || strings.ContainsRune(separators, r):
			return at
		case r < utf8.RuneSelf || !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
		case i == 0:
			return at + utf8.RuneLen(r)
		default:
			return at
		}
	}
	return len(text)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func alphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// keyOf gives what a word is indexed under. named says that every word with that key names
// the same thing as this one: the same account, mailbox or page.
func keyOf(word string) (key string, named bool) {
	if len(word) > 14 && isDigit(word[2]) {
		if joined := strings.NewReplacer(" ", "", "-", "").Replace(word); account().MatchString(joined) {
			return lower(joined), true
		}
	}
	if !strings.Contains(word, ".") {
		return lower(word), false
	} else if address().MatchString(word) {
		return lower(word), true
	} else if number().MatchString(word) { // A third place would let 21 pass for 21.000, which many write for thousands.
		return strings.TrimSuffix(strings.TrimRight(word, "0"), "."), false
	}
	match := link().FindStringSubmatch(word)
	if match == nil {
		return lower(word), false
	}
	scheme, host, rest := match[1], lower(match[2]), match[3]
	if rest == "/" {
		rest = ""
	}
	// With no scheme it may be a file's name, in which case matters.
	return host + rest, scheme != "" || strings.HasPrefix(host, "www.")
}

// lower folds ASCII alone, so that no look-alike, such as the Kelvin sign, passes for a letter.
func lower(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, s)
}

const hostCharacter = `[\pL\pN\pM\p{So}_%-]`

var (
	// linkStart finds the start of all that a reader's program might turn into a link or an address.
	linkStart = lazy.Regexp(`(?i)[a-z][a-z\d+.-]*:[/\\]{2}|\b(https?|mailto|tel|sms|data|javascript):[^\s*]|//[^\s/]` +
		`|([\pL\pN._%+-]+@)?(` + hostCharacter + `+[.。])+\pL` + hostCharacter + `+|\d+(\.\d+){3}`)
	// notLink is the name of a file whose ending is no top-level domain, or a title before a name.
	notLink = lazy.Regexp(`^[\w.-]+\.(txt|pdf|docx?|xlsx?|pptx?|csv|json|ya?ml|html?|png|jpe?g|gif|log|js|ts|go)$|^(Mr|Mrs|Ms|Dr|St)\.[A-Z][a-z]{3,}$`)
	// sentences are two that an ideographic full stop parts, where a browser would read a dot.
	sentences = lazy.Regexp(`。([^A-Za-z]|$)`)
)

// linksIn finds the links and addresses in free text. It errs towards finding one, and takes
// each as far as the next space.
func linksIn(text string) (links []string) {
	text = sentences().ReplaceAllString(strings.ReplaceAll(text, "](", " "), " $1")
	for chunk := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || r == '<' || r == '>' }) {
		chunk = strings.TrimRight(chunk, closers+separators)
		plain := plainForm(chunk)
		switch at := linkStart().FindStringIndex(plain); {
		case at == nil || notLink().MatchString(plain[at[0]:]):
		case strings.HasSuffix(chunk, plain[at[0]:]):
			links = append(links, strings.TrimPrefix(plain[at[0]:], "mailto:"))
		default: // It is disguised, and is looked up as it is written.
			links = append(links, chunk)
		}
	}
	return links
}

// plainForm undoes the spellings that programs undo: wide and styled letters, and invisible characters.
func plainForm(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, norm.NFKC.String(s))
}
