package research

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

const (
	// A quote is weak if it matches under weakMatch, or under weakShare of its task's best.
	weakMatch = 0.35
	weakShare = 0.75
)

type critiqueArgs struct {
	Tasks []task             `json:"tasks"`
	Found map[string]finding `json:"found"`
}

// review refers to a quote by its task, and its place among that task's quotes.
type review struct {
	Contradictions []clash    `json:"contradictions"`
	Gaps           []gap      `json:"gaps"`
	Weak           []weakness `json:"weak"`
}

// clash is between two quotes, or between one and the query.
type clash struct {
	Task   string `json:"task"`
	Quotes []int  `json:"quotes"`
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

type gap struct {
	Task   string `json:"task"`
	Reason string `json:"reason"`
}

type weakness struct {
	Task   string `json:"task"`
	Quote  int    `json:"quote"`
	Reason string `json:"reason"`
}

var hearsay = lazy.Regexp(`(?i)\b(?:rumou?r(?:s|ed)?|unconfirmed|unverified|allegedly|reportedly|supposedly|anecdotal(?:ly)?|perhaps|i think|i heard|some say)\b`)

func critique(_ pawl.Call, args critiqueArgs) (review, error) {
	r := review{[]clash{}, []gap{}, []weakness{}}
	var analyzer prose.Analyzer
	asked := prose.Set{}
	for _, t := range args.Tasks {
		maps.Copy(asked, readClaim(&analyzer, framing().ReplaceAllString(t.Query, "")).subject)
	}
	for _, t := range args.Tasks {
		f := args.Found[t.ID]
		if len(f.Quotes) > 2*maxRetrieved {
			return r, pawl.Refuse(fmt.Errorf("the task %s has more than the limit of %d quotes", t.ID, 2*maxRetrieved))
		}
		strong := r.weigh(t, f)
		if len(strong) == 0 && t.Kind != comparison {
			r.Gaps = append(r.Gaps, gapIn(t, f))
		}
		// A source that disagrees tends to match less well, so all that match enough are heard.
		claims := map[int]claim{}
		for i, q := range f.Quotes {
			if q.Match >= weakMatch && !assertsNothing().MatchString(q.assertion()) {
				claims[i] = readClaim(&analyzer, f.Acronyms.spellOut(q.assertion()))
			}
		}
		strong = slices.DeleteFunc(strong, func(i int) bool { return claims[i].clauses == nil })
		for _, i := range slices.Sorted(maps.Keys(claims)) {
			for _, j := range strong {
				if j >= i || docID(f.Quotes[i].Doc) == docID(f.Quotes[j].Doc) || !sameSubject(claims[j], claims[i], asked) {
					continue
				}
				if kind, detail := sourcesConflict(claims[j], claims[i]); kind != "" {
					r.Contradictions = append(r.Contradictions, clash{t.ID, []int{j, i}, kind, detail})
				}
			}
		}
		if t.Kind == statement && !f.Named {
			r.checkStatement(t, readClaim(&analyzer, t.Query), f.Quotes, claims)
		}
	}
	return r, nil
}

// weigh notes a task's weak quotes, and gives the others.
func (r *review) weigh(t task, f finding) (strong []int) {
	best := 0.0
	for _, q := range f.Quotes {
		if !hearsay().MatchString(q.assertion()) {
			best = max(best, q.Match)
		}
	}
	for i, q := range f.Quotes {
		switch word := hearsay().FindString(q.assertion()); {
		case word != "":
			r.Weak = append(r.Weak, weakness{t.ID, i, fmt.Sprintf("it says %q", strings.ToLower(word))})
		case q.Match < weakMatch:
			r.Weak = append(r.Weak, weakness{t.ID, i, "it covers little of the query"})
		case q.Match < weakShare*best && i > 0 && !q.isExcerpt():
			r.Weak = append(r.Weak, weakness{t.ID, i, "others fit better"})
		case len(strong) > quotedDocs:
			r.Weak = append(r.Weak, weakness{t.ID, i, "enough others fit as well"})
		default:
			strong = append(strong, i)
		}
	}
	return strong
}

func gapIn(t task, f finding) gap {
	switch {
	case len(f.Docs) == 0:
		return gap{t.ID, "no document matches"}
	case len(f.Missing) > 0:
		return gap{t.ID, "no document has the words " + strings.Join(f.Missing, ", ")}
	}
	return gap{t.ID, "only weak sources were found"}
}

// checkStatement reports the quotes that dispute a statement, unless one that is at
// least as close to it agrees.
func (r *review) checkStatement(t task, stated claim, quotes []quote, claims map[int]claim) {
	const otherDocumentCover = 0.6
	cover := func(i int) float64 { return coverOf(stated.subject, claims[i].subject) }
	agreement, stances := -1.0, map[int]stance{}
	for i := range claims {
		if stances[i] = stanceOn(stated, claims[i]); stances[i].agrees {
			agreement = max(agreement, cover(i))
		}
	}
	for _, i := range slices.Sorted(maps.Keys(claims)) {
		// A document that is not the best may be about something else, so it must be closer.
		near := docID(quotes[i].Doc) == docID(quotes[0].Doc) || cover(i) >= otherDocumentCover
		if s := stances[i]; s.kind != "" && near && cover(i) > agreement {
			r.Contradictions = append(r.Contradictions, clash{t.ID, []int{i}, s.kind, s.detail})
		}
	}
}

func (r *review) weak(t task, i int) bool {
	return slices.ContainsFunc(r.Weak, func(w weakness) bool { return w.Task == t.ID && w.Quote == i })
}

func (r *review) clashes(t task, i int) bool {
	return slices.ContainsFunc(r.Contradictions, func(c clash) bool { return c.Task == t.ID && slices.Contains(c.Quotes, i) })
}
