package research

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

// The kinds of contradiction.
const (
	byNegation  = "negation"
	byDirection = "direction"
	byNumber    = "number"
)

// opposites lists, for each axis, the words that point one way and the other.
var opposites = [][2]string{
	{
		`increase raise rise rose risen grow grew higher greater larger more longer faster improve better enhance boost
		promote stimulate activate accelerate elevate upregulate strengthen gain high augment amplify prolong extend expand
		positively exacerbate`,
		`decrease reduce reduction lower fall fell fallen drop decline shrink shrank less fewer smaller shorter slower
		worsen worse impair inhibit suppress repress prevent slow diminish attenuate downregulate weaken low shorten
		disrupt impede hinder retard deplete blunt abolish deactivate inactivate negatively inversely`,
	},
	{"allowed permitted legal", "forbidden banned prohibited illegal"},
	{"safe harmless beneficial", "unsafe dangerous harmful"},
	{"effective succeeded successful", "ineffective failed unsuccessful"},
	{"mandatory compulsory", "optional voluntary"},
	{"approved accepted", "rejected refused"},
	{"sensitive susceptible", "resistant"},
	{"dependent", "independent"},
	{"accurate reliable", "inaccurate unreliable"},
	{"abundant common frequent", "scarce rare uncommon infrequent"},
	{"overestimate", "underestimate"},
	{"stable", "unstable"},
}

// pole is a word's place among the opposites.
type pole struct {
	axis int
	down bool
}

var poles = func() map[string]pole {
	var analyzer prose.Analyzer
	found := map[string]pole{}
	for axis, ends := range opposites {
		for end, words := range ends {
			for _, term := range analyzer.Terms(words) {
				found[term] = pole{axis, end == 1}
			}
		}
	}
	return found
}()

// notOpposites have the stem of an opposite, and another meaning.
var notOpposites = prose.NewSet(`promoter promoters active activation activity activities position positions positioned positive positivity negative option options
	effect effects acceptance accept accepts`)

// word is a term of a clause, or a negator.
type word struct {
	text, term string
	negates    bool
	// phrase counts the commas before it.
	phrase int
}

func (w word) pole() (pole, bool) {
	p, found := poles[w.term]
	return p, found && !notOpposites.Has(w.text)
}

var (
	negation = lazy.Regexp(`(?i)\b(?:not(?: only)?|no(?: more than| less than)?|never|none|neither|cannot|unable|unrelated|unaffected|fail(?:s|ed)? to|little (?:effect|impact|benefit|evidence))\b|(?:\b(?:ca|wo))?n['’]t\b`)
	// attribution says whose claim it is, and is no part of it.
	attribution = lazy.Regexp(`(?i)^(?:according to [^,]{1,60},|.{1,60}?\b(?:found|finds?|reports?|reported|shows?|showed|says?|said|states?|concluded?s?) that)\s`)
	condition   = lazy.Regexp(`(?i)\b(?:if|unless|when|whenever)\b`)
	hyphenated  = strings.NewReplacer("up-regulat", "upregulat", "down-regulat", "downregulat")
	phraseMark  = lazy.Regexp(`,\s`)
	clauseEnd   = lazy.Regexp(`(?i)[;:]\s|,?\s(?:but|whereas|while|although|though|however|yet)\b`)
)

// claim is what a sentence asserts, as far as rules can tell.
type claim struct {
	// subject is its terms, apart from numbers and opposites, and names those of them
	// that are written as names.
	subject, names prose.Set
	clauses        []clause
	quantities     []quantity
}

type clause struct {
	text    string
	words   []word
	subject prose.Set
	// conditional says that it holds only in some cases, as with "if".
	conditional bool
	// negator is the word that negates it, if one does.
	negator string
	// directions has, for each axis, the words on it and where they point together.
	directions map[int]direction
}

type direction struct {
	words []string
	down  bool
}

func readClaim(analyzer *prose.Analyzer, text string) claim {
	text = hyphenated.Replace(attribution().ReplaceAllString(text, ""))
	c := claim{subject: prose.Set{}, names: prose.Set{}, quantities: quantities(analyzer, text)}
	for _, part := range clauseEnd().Split(text, -1) {
		cl := clause{text: part, words: readWords(analyzer, part), subject: prose.Set{}, directions: map[int]direction{}, conditional: condition().MatchString(part)}
		for _, w := range cl.words {
			first := []rune(w.text)[0]
			if w.negates {
				cl.negator = w.text
			} else if p, ok := w.pole(); ok {
				d := cl.directions[p.axis]
				cl.directions[p.axis] = direction{append(d.words, w.text), d.down != p.down}
			} else if !unicode.IsDigit(first) && !slices.Contains(numberWords, strings.ToLower(w.text)) {
				cl.subject[w.term], c.subject[w.term] = true, true
				if unicode.IsUpper(first) && !strings.HasPrefix(text, w.text) {
					c.names[w.term] = true
				}
			}
		}
		c.clauses = append(c.clauses, cl)
	}
	return c
}

func readWords(analyzer *prose.Analyzer, text string) (words []word) {
	for number, phrase := range phraseMark().Split(text, -1) {
		negators := negation().FindAllString(phrase, -1)
		for i, between := range negation().Split(phrase, -1) {
			for w := range analyzer.Words(between) {
				words = append(words, word{text: w.Text, term: w.Term, phrase: number})
			}
			// "Not only" and "no more than" deny nothing, and NO among small letters is a name.
			if i < len(negators) && !strings.HasSuffix(negators[i], "only") && !strings.HasSuffix(negators[i], "than") &&
				(negators[i] != "NO" || text == strings.ToUpper(text)) {
				negator := strings.ToLower(negators[i])
				if strings.ContainsAny(negator, "'’") {
					negator = "not"
				}
				words = append(words, word{text: negator, negates: true, phrase: number})
			}
		}
	}
	return words
}

func shared(a, b prose.Set) (n int) {
	for term := range a {
		if b[term] {
			n++
		}
	}
	return n
}

// overlap is the share of the smaller set that the larger has.
func overlap(a, b prose.Set) float64 {
	return float64(shared(a, b)) / float64(max(1, min(len(a), len(b))))
}

// sameSubject reports whether two claims speak of one thing. They don't if they are
// of different years, or if each has a telling term that the other lacks. The less of
// the question they share, the more terms are telling: its own, then names, then all.
func sameSubject(a, b claim, asked prose.Set) bool {
	if _, _, differ := disagree(a.years(), b.years()); differ && len(a.quantities) > 1 && len(b.quantities) > 1 {
		return false
	}
	pinned := 0
	for term := range a.subject {
		if asked[term] && b.subject[term] {
			pinned++
		}
	}
	ownsOne := func(a, b claim) bool {
		for term := range a.subject {
			if !b.subject[term] && (asked[term] || pinned < 3 && a.names[term] || pinned < 2) {
				return true
			}
		}
		return false
	}
	enough := shared(a.subject, b.subject) >= min(2, max(len(a.subject), len(b.subject), 1))
	return enough && (overlap(a.subject, b.subject) >= 0.5 || pinned >= 2 && pinned == len(asked)) && (!ownsOne(a, b) || !ownsOne(b, a))
}

func (c claim) years() []quantity {
	return slices.DeleteFunc(slices.Clone(c.quantities), func(q quantity) bool { return q.unit != calendarYear })
}

// nearest gives the two clauses that have the most in common.
func nearest(a, b claim) (x, y clause) {
	most := -1
	for _, p := range a.clauses {
		for _, q := range b.clauses {
			if n := shared(p.subject, q.subject); n > most {
				x, y, most = p, q, n
			}
		}
	}
	return x, y
}

// conflict says how two claims on one subject disagree. kind is empty if they don't.
func conflict(a, b claim) (kind, detail string) {
	switch kind, one, other := disagreement(a, b); kind {
	case "":
		return "", ""
	case byNegation:
		return kind, fmt.Sprintf("only one says %q", one+other)
	default:
		return kind, fmt.Sprintf("%q against %q", one, other)
	}
}

// disagreement gives the kind of a conflict, and the words of each claim that make it.
func disagreement(a, b claim) (kind, one, other string) {
	x, y := nearest(a, b)
	negated := (x.negator == "") != (y.negator == "")
	for axis := range opposites {
		p, q := x.directions[axis], y.directions[axis]
		if p.words == nil || q.words == nil || p.down == q.down {
			continue
		} else if x.negator != "" || y.negator != "" {
			return "", "", "" // "did not rise" agrees with "fell"
		}
		return byDirection, strings.Join(p.words, " … "), strings.Join(q.words, " … ")
	}
	p, q, differ := disagree(a.quantities, b.quantities)
	switch {
	case negated && !differ:
		return byNegation, x.negator, y.negator
	case differ && !negated:
		return byNumber, p.text, q.text
	}
	return "", "", ""
}
