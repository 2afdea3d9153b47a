package research

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

// The rules in this file decide what the critic reports. Two sentences on one topic often
// differ by a "not" or an opposite, and are both true, so these rules ask what each such
// word applies to. Reflection refuses a draft on the broader rules of conflict.go.

const (
	// minCover is the share of a statement's terms that a clause must have to bear on it.
	// One that denies the statement must have denialCover.
	minCover    = 0.4
	denialCover = 0.5
	// A word of direction applies to up to targetsAfter terms after it, or targetsBefore before it.
	targetsAfter  = 4
	targetsBefore = 8
)

func stems(words string) prose.Set {
	return prose.NewSet(strings.Join(new(prose.Analyzer).Terms(words), " "))
}

var (
	// relationTerms are what a denial of any finding negates, as in "was not associated".
	relationTerms = stems(`associated association related correlated linked affect effect difference change alter influence benefit
		evidence result lead show demonstrate observed detected`)
	// causeTerms say that one thing brings another about, so they oppose "prevents".
	causeTerms = stems("cause induce trigger drive mediate enable facilitate contribute require essential necessary crucial critical")
	// absenceTerms may turn a finding round, as in "a lack of sleep raises the risk".
	absenceTerms = stems("lack loss absence deficiency deficient depletion deletion removal without block blockade knockout knockdown silencing ablation")
	// intensifiers come between a negator and what it negates.
	intensifiers = stems("significantly significant statistically substantially appreciably always currently yet longer")

	// noFinding matches the ways to deny a finding that have no negator.
	noFinding = lazy.Regexp(`(?i)\b(?:little|lack\w*|similar|comparable|inconsistent|unchanged|regardless|independent\w*|dispensable|without|nor)\b`)
	// assertsNothing matches a question, open or asked, and an aim.
	assertsNothing = lazy.Regexp(`(?i)\?$|\b(?:whether|unknown|unclear|consensus|controvers\w+|hypothesi[sz]ed?|aim(?:ed|s)?|sought|objectives?|purpose|` +
		`(?:to|we) (?:assess|determin|evaluat|investigat|examin|explor|compar|test|stud)\w*)\b`)
)

// stance is what a source makes of a statement. The zero value says that it can't be told.
type stance struct {
	agrees bool
	// kind and detail are set if it disputes the statement.
	kind, detail string
}

// coverOf is the share of a statement's terms that a source has.
func coverOf(stated, source prose.Set) float64 {
	return float64(shared(stated, source)) / float64(max(1, len(stated)))
}

// stanceOn compares a statement with the clause of a source that is nearest to it.
func stanceOn(stated, source claim) stance {
	x, y := nearest(stated, source)
	cover := coverOf(x.subject, y.subject)
	if shared(stated.subject, source.subject) < 2 || cover < minCover || y.conditional {
		return stance{}
	}
	aligned, opposed, detail := compareDirections(x, y)
	switch denied := y.denies(x); {
	case x.negator != "" && (y.negator != "" || noFinding().MatchString(y.text) || opposed):
		return stance{agrees: true}
	case x.negator != "", denied && !opposed && cover >= denialCover:
		return stance{kind: byNegation, detail: fmt.Sprintf("only one says %q", x.negator+y.negator)}
	case denied:
		return stance{}
	case opposed:
		return stance{kind: byDirection, detail: detail}
	}
	if p, q, differ := disagree(stated.quantities, source.quantities); differ {
		return stance{kind: byNumber, detail: fmt.Sprintf("%q against %q", p.text, q.text)}
	}
	return stance{agrees: aligned}
}

// negated gives the words of a clause before and after its last negator.
func (c clause) negated() (before, after []word) {
	for i, w := range slices.Backward(c.words) {
		if w.negates {
			return c.words[:i], slices.DeleteFunc(slices.Clone(c.words[i+1:]), func(w word) bool { return intensifiers[w.term] })
		}
	}
	return c.words, nil
}

// denies reports whether a clause's negator applies to something that another asserts.
func (c clause) denies(other clause) bool {
	_, after := c.negated()
	if len(after) == 0 || strings.HasPrefix(c.negator, "little") {
		return c.negator != ""
	}
	_, isPole := after[0].pole()
	return other.has(after[0].term) || relationTerms[after[0].term] || isPole && len(other.directions) > 0
}

func (c clause) has(term string) bool {
	return slices.ContainsFunc(c.words, func(w word) bool { return w.term == term })
}

// change is a word of direction, with the terms that it applies to.
type change struct {
	word
	pole
	// targets has the nearest first.
	targets []string
}

// changes finds what each word of direction applies to: the words after it, as in
// "raises the pulse", or else those before it, as in "the pulse rose".
func (c clause) changes() (found []change) {
	for i, w := range c.words {
		p, isPole := w.pole()
		if !isPole && !causeTerms[w.term] || c.describes(w) {
			continue
		}
		ch := change{w, p, nil}
		collect := func(step, reach int) {
			for j := i + step; j >= 0 && j < len(c.words) && len(ch.targets) < reach && c.words[j].phrase == w.phrase; j += step {
				if _, isPole := c.words[j].pole(); isPole && len(ch.targets) > 0 {
					return
				} else if c.subject[c.words[j].term] && !causeTerms[c.words[j].term] {
					ch.targets = append(ch.targets, c.words[j].term)
				}
			}
		}
		collect(1, targetsAfter)
		if len(ch.targets) == 0 || p.axis > 0 {
			collect(-1, targetsBefore)
		}
		found = append(found, ch)
	}
	return found
}

// describes reports whether a word only describes a thing, as in "stress-induced" and "induced by".
func (c clause) describes(w word) bool {
	_, isPole := w.pole()
	return strings.Contains(c.text, "-"+w.text) && !strings.HasSuffix(w.text, "dependent") || !isPole && strings.Contains(c.text, w.text+" by ")
}

// closeness says how surely two words of direction apply to the same thing. A shared target
// counts for more the nearer it is to both.
func (ch change) closeness(other change) (sum float64) {
	for i, target := range ch.targets {
		if j := slices.Index(other.targets, target); j >= 0 && ch.axis == other.axis {
			sum += 2 / float64(2+i+j)
		}
	}
	return sum
}

// compareDirections pairs the words of direction that apply to the same thing in two
// clauses. Two reversals cancel out: "less tea lowers it" agrees with "more tea raises it".
func compareDirections(x, y clause) (aligned, opposed bool, detail string) {
	// agreement is how close a word is to the nearest of the other clause's that points the same way.
	agreement := func(ch change, others []change) (most float64) {
		for _, other := range others {
			if other.down == ch.down {
				most = max(most, ch.closeness(other))
			}
		}
		return most
	}
	xs, ys := x.changes(), y.changes()
	// reversed says that the subjects are opposites, as "more tea" and "less tea" are.
	reversed := false
	for i, p := range xs {
		for _, q := range ys {
			aligned = aligned || p.closeness(q) > 0
			if p.closeness(q) <= max(agreement(p, ys), agreement(q, xs)) {
				continue
			}
			detail = fmt.Sprintf("%q against %q", p.text, q.text)
			if i == 0 && p.word == x.words[0] {
				reversed = true
			} else {
				opposed = true
			}
		}
	}
	// What the lack of a thing does says too little of what the thing does.
	if x.lacks(y) != y.lacks(x) {
		return false, false, ""
	}
	return aligned, opposed != reversed, detail
}

// lacks reports whether a clause speaks of the absence of something that another mentions.
func (c clause) lacks(other clause) bool {
	for i, w := range c.words {
		near := c.words[max(i-2, 0):min(i+3, len(c.words))]
		if absenceTerms[w.term] && slices.ContainsFunc(near, func(n word) bool { return n != w && other.subject[n.term] }) {
			return true
		}
	}
	return false
}

// sourcesConflict says how two sentences contradict each other. kind is empty unless they
// say the same thing apart from that, or one only says more than the other.
func sourcesConflict(a, b claim) (kind, detail string) {
	kind, detail = conflict(a, b)
	x, y := nearest(a, b)
	if y.negator != "" {
		x, y, a, b = y, x, b, a
	}
	same := false
	switch kind {
	case byNegation:
		same = x.negatesJust(y)
	case byDirection:
		_, opposed, _ := compareDirections(x, y)
		same = opposed && overlap(x.subject, y.subject) >= 0.75
	case byNumber:
		p, _, _ := disagree(a.quantities, b.quantities)
		same = p.unit != "" || overlap(x.subject, y.subject) == 1
	}
	if x.conditional || y.conditional {
		same = same && x.conditional == y.conditional && overlap(x.subject, y.subject) == 1
	}
	if !same || x.namesAnother(y, a, b) {
		return "", ""
	}
	return kind, detail
}

// namesAnother reports whether two clauses, each of a claim, put names of their own before
// the same word, as "the Basic plan" and "the Team plan" do.
func (c clause) namesAnother(other clause, mine, theirs claim) bool {
	named := func(c clause, own, others claim) prose.Set {
		things := prose.Set{}
		for i := 1; i < len(c.words); i++ {
			if name := c.words[i-1].term; own.names[name] && !others.subject[name] && own.subject[c.words[i].term] {
				things[c.words[i].term] = true
			}
		}
		return things
	}
	return shared(named(c, mine, theirs), named(other, theirs, mine)) > 0
}

// negatesJust reports whether a clause negates the very word that another asserts, of the
// same subject and with the same object.
func (c clause) negatesJust(other clause) bool {
	subject, predicate := c.negated()
	if len(predicate) == 0 {
		return nested(subject, other.words)
	}
	at := slices.IndexFunc(other.words, func(w word) bool { return w.term == predicate[0].term })
	if at < 0 || (len(subject) == 0) != (at == 0) && len(predicate) < len(other.words) {
		return false
	}
	return nested(lastPhrase(subject), lastPhrase(other.words[:at])) && nested(firstPhrase(predicate), firstPhrase(other.words[at:]))
}

func firstPhrase(words []word) []word {
	return slices.DeleteFunc(slices.Clone(words), func(w word) bool { return w.phrase != words[0].phrase })
}

func lastPhrase(words []word) []word {
	return slices.DeleteFunc(slices.Clone(words), func(w word) bool { return w.phrase != words[len(words)-1].phrase })
}

// nested reports whether either list has all the terms of the other.
func nested(a, b []word) bool {
	sets := [2]prose.Set{{}, {}}
	for i, words := range [][]word{a, b} {
		for _, w := range words {
			sets[i][w.term] = true
		}
	}
	return shared(sets[0], sets[1]) == min(len(sets[0]), len(sets[1]))
}
