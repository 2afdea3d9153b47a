package research

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/text"
)

const (
	maxAnswerChars = 1500
	// sureConfidence is that under which an answer says that it is unsure.
	sureConfidence = 0.5
	// faintConfidence is that under which it says that its quotes don't answer.
	faintConfidence = 0.1
	// doubt is what weak sources, conflicting sources and ambiguity each leave of a confidence.
	doubt = 0.6
	// clearLead is the lead over the next document at which the best stands alone.
	clearLead = 0.4
)

type synthesizeArgs struct {
	Plan   plan               `json:"plan"`
	Found  map[string]finding `json:"found"`
	Review review             `json:"review"`
}

type answer struct {
	Answer         string          `json:"answer"`
	Status         string          `json:"status" jsonschema:"answered, unsure, conflict or nothing."`
	Confidence     float64         `json:"confidence"`
	Provenance     []quote         `json:"provenance"`
	Retrieved      []any           `json:"retrieved"`
	Contradictions []contradiction `json:"contradictions"`
	Gaps           []string        `json:"gaps"`
	Ambiguities    []string        `json:"ambiguities"`
	Sample         bool            `json:"sample"`
	TraceID        string          `json:"trace_id"`

	// essential has the quotes that are kept however long the answer: each task's first,
	// and those that conflict.
	essential []quote
}

type contradiction struct {
	Kind    string `json:"kind" jsonschema:"negation, direction or number."`
	Between string `json:"between" jsonschema:"sources, or query for one source that disputes it."`
	Docs    []any  `json:"docs"`
	Detail  string `json:"detail"`
}

func synthesize(call pawl.Call, args synthesizeArgs) (answer, error) {
	a := answer{
		Provenance: []quote{}, Retrieved: interleave(args), Contradictions: []contradiction{}, Gaps: []string{},
		Ambiguities: append([]string{}, args.Plan.Ambiguities...), TraceID: call.Run,
	}
	var parts float64
	for _, t := range args.Plan.Tasks {
		f := args.Found[t.ID]
		if a.Sample = a.Sample || f.Sample; f.Named {
			a.Ambiguities = []string{}
		}
		if support := a.cite(t, f, &args.Review); t.Kind != comparison {
			a.Confidence, parts = a.Confidence+support, parts+1
		}
		if i := slices.IndexFunc(args.Review.Gaps, func(g gap) bool { return g.Task == t.ID }); i >= 0 {
			a.Gaps = append(a.Gaps, fmt.Sprintf("%s (%s)", text.Clip(t.Query, 200), args.Review.Gaps[i].Reason))
		} else if len(f.Quotes) == 0 && t.Kind != comparison {
			a.Gaps = append(a.Gaps, fmt.Sprintf("%s (%s)", text.Clip(t.Query, 200), gapIn(t, f).Reason))
		}
	}
	for _, c := range args.Review.Contradictions {
		if err := a.report(c, args.Found[c.Task].Quotes); err != nil {
			return a, pawl.Refuse(err)
		}
	}
	a.Confidence /= max(parts, 1)
	conflicting := slices.ContainsFunc(a.Contradictions, func(c contradiction) bool { return c.Between == "sources" })
	for _, doubtful := range []bool{conflicting, len(a.Ambiguities) > 0} {
		if doubtful {
			a.Confidence *= doubt
		}
	}
	switch a.Confidence = round(a.Confidence); {
	case len(a.Provenance) == 0:
		a.Status = "nothing"
	case conflicting:
		a.Status = "conflict"
	case a.Confidence < sureConfidence:
		a.Status = "unsure"
	default:
		a.Status = "answered"
	}
	a.shorten()
	return a, nil
}

// cite keeps a task's strong quotes and those that clash, or failing that its first.
// It gives how far they can be relied on, from 0 to 1.
func (a *answer) cite(t task, f finding, r *review) float64 {
	var kept []quote
	for i, q := range f.Quotes {
		// A comparison adds to its sides only a source that speaks of all of them.
		if r.clashes(t, i) || !r.weak(t, i) && (t.Kind != comparison || q.Match >= 0.9) {
			kept = append(kept, q)
		}
	}
	trust := 1.0
	if len(kept) == 0 && len(f.Quotes) > 0 && (t.Kind != comparison || len(a.Provenance) == 0) {
		kept, trust = f.Quotes[:1], doubt*doubt
	}
	if len(kept) == 0 {
		return 0
	}
	a.essential = append(a.essential, kept[0])
	for _, q := range kept {
		if !slices.ContainsFunc(a.Provenance, func(p quote) bool { return p.contains(q) }) {
			a.Provenance = append(a.Provenance, q)
		}
	}
	// A near rival leaves it open which document is meant, unless both cover the query.
	match := kept[0].Match
	return trust * match * (1 - (1-min(f.Lead/clearLead, 1))*(1-match*match*0.7)*0.5)
}

func (a *answer) report(c clash, quotes []quote) error {
	found := contradiction{Kind: c.Kind, Between: "sources", Detail: c.Detail}
	if len(c.Quotes) == 1 {
		found.Between = "query"
	}
	for _, i := range c.Quotes {
		if i < 0 || i >= len(quotes) {
			return fmt.Errorf("the review refers to quote %d of %s, which was not found; give both from the same run", i, c.Task)
		}
		found.Docs, a.essential = append(found.Docs, quotes[i].Doc), append(a.essential, quotes[i])
	}
	if !slices.ContainsFunc(a.Contradictions, func(old contradiction) bool { return old.Kind == c.Kind && sources(old.Docs) == sources(found.Docs) }) {
		a.Contradictions = append(a.Contradictions, found)
	}
	return nil
}

// interleave lists each task's best document, then each one's second, and so on.
func interleave(args synthesizeArgs) []any {
	docs, have := []any{}, map[string]bool{}
	tasks := slices.Clone(args.Plan.Tasks)
	first := func(t task) int {
		if args.Found[t.ID].Named {
			return 0
		} else if t.Kind == comparison {
			return 1
		}
		return 2
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return cmp.Compare(first(a), first(b)) })
	for rank := range maxRetrieved {
		for _, t := range tasks {
			if found := args.Found[t.ID].Docs; rank < len(found) && !have[docID(found[rank])] {
				docs, have[docID(found[rank])] = append(docs, found[rank]), true
			}
		}
	}
	return docs
}

func sources(docs []any) string {
	names := make([]string, len(docs))
	for i, doc := range docs {
		names[i] = "[" + docID(doc) + "]"
	}
	slices.Sort(names)
	return strings.Join(names, " and ")
}

// shorten writes the answer within maxAnswerChars. It drops quotes from the last, and then
// cuts excerpts down to their best sentences. What is left may still be too long.
func (a *answer) shorten() {
	fits := func() bool {
		a.Answer = a.words()
		return utf8.RuneCountInString(a.Answer) <= maxAnswerChars
	}
	for i := len(a.Provenance) - 1; i >= 0 && !fits(); i-- {
		if !slices.ContainsFunc(a.essential, a.Provenance[i].contains) {
			a.Provenance = slices.Delete(a.Provenance, i, i+1)
		}
	}
	for i := len(a.Provenance) - 1; !fits() && i >= 0; i-- {
		q := &a.Provenance[i]
		if at := strings.Index(q.Quote, q.Sentence); q.isExcerpt() && at >= 0 {
			q.Quote, q.Offset, q.Sentence = q.Sentence, q.Offset+at, ""
		}
	}
}

// line gives a quote as an answer shows it.
func (q quote) line() string {
	line := fmt.Sprintf("“%s” [%s]", q.Quote, docID(q.Doc))
	if q.Heading != "" {
		return q.Heading + ": " + line
	}
	return line
}

// words writes the answer, which claims nothing but what it quotes.
func (a *answer) words() string {
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if a.Status == "nothing" {
		say("Nothing was found in the documents.")
	} else if a.Confidence < faintConfidence {
		say("Nothing was found that answers this, so the answer is unsure. These are the nearest passages.")
	} else if a.Confidence < sureConfidence {
		say("This answer is unsure. These are the nearest passages.")
	}
	for _, q := range a.Provenance {
		lines = append(lines, q.line())
	}
	for _, c := range a.Contradictions {
		if c.Between == "query" {
			say("The statement may conflict with %s: %s.", sources(c.Docs), c.Detail)
		} else {
			say("The sources %s conflict: %s.", sources(c.Docs), c.Detail)
		}
	}
	if a.Status != "nothing" {
		for _, g := range a.Gaps {
			say("No good evidence was found for: %s", g)
		}
	}
	if len(a.Ambiguities) > 0 {
		say("The question is ambiguous: %s.", strings.Join(a.Ambiguities, "; "))
	}
	return strings.Join(lines, "\n")
}
