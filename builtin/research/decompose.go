package research

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

const maxParts = 6

type decomposeArgs struct {
	Query string `json:"query"`
}

type plan struct {
	Tasks       []task   `json:"tasks"`
	Waves       int      `json:"waves"`
	Ambiguities []string `json:"ambiguities"`
}

type task struct {
	ID    string `json:"id"`
	Query string `json:"query"`
	Kind  string `json:"kind" jsonschema:"question, statement, side (of a comparison) or comparison."`
	// After lists the tasks that it depends on, which are all in earlier waves.
	After []string `json:"after"`
	Wave  int      `json:"wave"`
}

// The kinds of task.
const (
	question   = "question"
	statement  = "statement"
	side       = "side"
	comparison = "comparison"
)

func (p *plan) add(kind, query string, after ...task) task {
	t := task{ID: fmt.Sprint("t", len(p.Tasks)+1), Query: query, Kind: kind, After: []string{}, Wave: 1}
	for _, earlier := range after {
		t.After, t.Wave = append(t.After, earlier.ID), max(t.Wave, earlier.Wave+1)
	}
	p.Tasks, p.Waves = append(p.Tasks, t), max(p.Waves, t.Wave)
	return t
}

func decompose(_ pawl.Call, args decomposeArgs) (plan, error) {
	p := plan{Tasks: []task{}}
	if err := checkLength("the query", args.Query, maxQueryChars); err != nil {
		return p, err
	}
	var analyzer prose.Analyzer
	query := strings.TrimSpace(args.Query)
	p.Ambiguities = ambiguities(&analyzer, query)
	// Stop words alone may still be a title, such as "Who we are".
	if prose.Plain(query) == "" || len(analyzer.Terms(query)) == 0 && (strings.HasSuffix(query, "?") || pronoun().MatchString(query)) {
		return p, nil
	}
	var previous task
	for _, part := range parts(query) {
		var after []task
		if previous.ID != "" && refersBack().MatchString(part) {
			part, after = resolve(part, previous.Query), []task{previous}
		} else if previous.ID != "" && len(analyzer.Terms(part)) == 0 {
			continue
		}
		kind := question
		if sides := compared(part); len(sides) > 1 {
			var tasks []task
			for _, s := range sides {
				tasks = append(tasks, p.add(side, s, after...))
			}
			kind, after = comparison, tasks
		} else if !asks(part) {
			kind = statement
		}
		previous = p.add(kind, part, after...)
	}
	return p, nil
}

const (
	whWords     = `who|whom|whose|what|when|where|which|why|how`
	auxiliaries = `is|are|was|were|do|does|did|can|could|will|would|should|has|have`
	requests    = `compare|contrast|describe|explain|find|give|list|show|summari[sz]e|tell`
)

var (
	opensQuestion = lazy.Regexp(`(?i)^(?:please\s+|and\s+|also,?\s+)?(?:` + whWords + `|` + auxiliaries + `|(?:` + requests + `))(?:\s|'s|’s|$)`)
	// joint is where one question ends and another starts within a sentence.
	joint = lazy.Regexp(`(?i)(?:,?\s+and(?:\s+also|\s+then)?|;)\s+((?:` + whWords + `)\b)|(?:,\s+and|;)\s+((?:` +
		auxiliaries + `|` + requests + `)\s)|,\s+((?:` + whWords + `)(?:\s+(?:much|many|long|often))?\s+(?:do|does|did|will|can)\s)|\?\s+(\pL)`)
	refersBack = lazy.Regexp(`\b(?:[Ii]ts?|[Tt]hey|them|[Tt]heir|[Ss]?[Hh]e|him|his|her)\b|\b(?:that|this|there|then)\W*$`)
	thing      = lazy.Regexp(`\b(?:[Ii]ts?|[Tt]hey|them|[Tt]heir)\b`)
	topic      = lazy.Regexp(`(?i)^.*\b(the\s+.+?)\W*$`)
	endsInVerb = lazy.Regexp(`(?i)\b(?:do|does|did|will|can)\s|^(?:when|where|how|why)\s+(?:was|were)\s`)
)

func asks(s string) bool {
	return strings.ContainsAny(s, "?？") || opensQuestion().MatchString(s)
}

// parts splits a query into its questions. A statement stays with the question
// after it, and parts past the limit stay with the last.
func parts(query string) (found []string) {
	pending := 0
	cut := func(end, next int) {
		if part := strings.TrimSpace(query[pending:end]); len(found) < maxParts-1 && part != "" {
			found, pending = append(found, part), next
		}
	}
	for s := range prose.Sentences(query) {
		if !asks(s.Text) {
			continue
		}
		for _, at := range joint().FindAllStringSubmatchIndex(s.Text, maxParts) {
			cut(s.Offset+at[0], s.Offset+max(at[2], at[4], at[6], at[8]))
		}
		cut(s.Offset+len(s.Text), s.Offset+len(s.Text))
	}
	if rest := strings.TrimSpace(query[pending:]); prose.Plain(rest) != "" && (len(found) == 0 || asks(rest)) {
		found = append(found, rest)
	} else if prose.Plain(rest) != "" {
		found[len(found)-1] += " " + rest
	}
	return found
}

// resolve puts the thing that the last question was about in place of "it". A person
// is known only once that question has been searched for.
func resolve(part, previous string) string {
	found := topic().FindStringSubmatch(previous)
	if found == nil || strings.HasPrefix(strings.ToLower(previous), "which") {
		return part
	}
	words := strings.Fields(found[1])
	if len(words) > 2 && endsInVerb().MatchString(previous) {
		words = words[:len(words)-1]
	}
	if at := thing().FindStringIndex(part); at != nil {
		return part[:at[0]] + strings.Join(words, " ") + part[at[1]:]
	}
	return part
}
