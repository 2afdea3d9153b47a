package research

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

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
		promote stimulate activate accelerate elevate upregulate strengthen gain`,
		`decrease reduce reduction lower fall fell fallen drop decline shrink shrank less fewer smaller shorter slower
		worsen worse impair inhibit suppress repress prevent slow diminish attenuate downregulate weaken`,
	},
	{"allowed permitted legal", "forbidden banned prohibited illegal"},
	{"safe harmless beneficial", "unsafe dangerous harmful"},
	{"effective succeeded successful", "ineffective failed unsuccessful"},
	{"mandatory compulsory", "optional voluntary"},
	{"approved accepted", "rejected refused"},
	{"positively", "negatively inversely"},
	{"sensitive susceptible", "resistant"},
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
	// These stem as other words do: activity, position, acceptance.
	delete(found, "activ")
	delete(found, "posit")
	return found
}()

var (
	negation = regexp.MustCompile(`(?i)\b(?:not(?: only)?|no(?: more than| less than)?|never|none|neither|cannot|unable|unrelated|unaffected|fail(?:s|ed)? to)\b|n['’]t\b`)
	// attribution says whose claim it is, and is no part of it.
	attribution = regexp.MustCompile(`(?i)^(?:according to [^,]{1,60},|.{1,60}?\b(?:found|finds?|reports?|reported|shows?|showed|says?|said|states?|concluded?s?) that)\s`)
	clauseEnd   = regexp.MustCompile(`(?i)[;:]\s|,?\s(?:but|whereas|while|although|though|however)\b`)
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
	subject prose.Set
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
	text = attribution.ReplaceAllString(text, "")
	c := claim{subject: prose.Set{}, names: prose.Set{}, quantities: quantities(analyzer, text)}
	for _, part := range clauseEnd.Split(text, -1) {
		cl := clause{subject: prose.Set{}, directions: map[int]direction{}}
		for _, word := range negation.FindAllString(part, -1) {
			if !strings.HasSuffix(word, "only") && !strings.HasSuffix(word, "than") {
				cl.negator = strings.ToLower(strings.NewReplacer("n't", "not", "n’t", "not").Replace(word))
			}
		}
		for word := range analyzer.Words(negation.ReplaceAllString(part, " ")) {
			first := []rune(word.Text)[0]
			if p, ok := poles[word.Term]; ok {
				d := cl.directions[p.axis]
				cl.directions[p.axis] = direction{append(d.words, word.Text), d.down != p.down}
			} else if !unicode.IsDigit(first) && !slices.Contains(numberWords, strings.ToLower(word.Text)) {
				cl.subject[word.Term], c.subject[word.Term] = true, true
				if unicode.IsUpper(first) && !strings.HasPrefix(text, word.Text) {
					c.names[word.Term] = true
				}
			}
		}
		c.clauses = append(c.clauses, cl)
	}
	return c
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
