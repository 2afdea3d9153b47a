package research

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/search/index"
	"github.com/pawl/pawl/internal/search/prose"
)

const (
	// The first quotedDocs documents are quoted if they score quotedShare of the best.
	// Length lowers a score, so any other is too if its sentence matches as well.
	quotedDocs  = 4
	quotedShare = 0.55
	maxMissing  = 10
	// A term that a sentence lacks still counts this much in its title, or near it.
	inTitle   = 0.8
	inPassage = 0.3
)

type searchArgs struct {
	Query   string   `json:"query" jsonschema:"Plain text. Nothing in it is an operator."`
	Task    string   `json:"task,omitempty" jsonschema:"The key of the result. The default is the query."`
	Whole   string   `json:"whole,omitempty" jsonschema:"The whole question, which may be a document's title."`
	Context []string `json:"context,omitempty" jsonschema:"Earlier findings. The names in them are searched for too."`
	Sample  string   `json:"sample,omitempty" jsonschema:"A folder below the machine's, to search if nothing is indexed."`
}

// finding is what one search found.
type finding struct {
	Docs   []any   `json:"docs" jsonschema:"The ids of documents, best first."`
	Quotes []quote `json:"quotes" jsonschema:"Verbatim sentences, those of the best document first."`
	// Lead is by what share the best document's score is ahead of the next.
	Lead    float64  `json:"lead"`
	Missing []string `json:"missing" jsonschema:"Words of the query that no document has."`
	Named   bool     `json:"named" jsonschema:"The query named the first document by id or title."`
	Sample  bool     `json:"sample"`
}

type quote struct {
	Doc   any    `json:"doc"`
	Quote string `json:"quote"`
	// Offset is in bytes of the document's text, or -1 for its title.
	Offset int `json:"offset"`
	// Match is the share of the query that it covers, with rare words weighing more.
	Match float64 `json:"match"`
}

var (
	// framing is the words that make a question, and that no answer need repeat.
	framing     = regexp.MustCompile(`(?i)\bhow\s+(?:long|often|far|old|big|high|tall)\b|^(?:please\s+)?(?:` + requests + `)\s|\b(?:vs|versus|say about)\b`)
	wantsNumber = regexp.MustCompile(`(?i)\bhow\s+(?:much|many|long|often|far|old|big|high|tall)\b|\bwhen\b|\b(?:cost|price|year)s?\b`)
)

func search(ctx context.Context, where Index, dir string, args searchArgs) (map[string]finding, error) {
	if err := checkLength("the query", args.Query, maxQueryChars); err != nil {
		return nil, err
	}
	x, err := index.Open(ctx, where.Path)
	sample := errors.Is(err, index.ErrNone) && !where.Required && args.Sample != ""
	if sample {
		x, err = openSample(ctx, dir, args.Sample)
	} else if errors.Is(err, index.ErrNone) {
		err = fmt.Errorf("%w; run `pawl index` on your documents", err)
	}
	if err != nil {
		return nil, err
	}
	defer x.Close()
	query := index.Query{Text: args.Query, Whole: args.Whole, Context: namesIn(args.Context)}
	if asks(args.Query) {
		query.Omit = strings.Join(framing.FindAllString(args.Query, -1), " ")
	}
	results, err := x.Search(ctx, query)
	if err != nil {
		return nil, err
	}
	f := describe(results, wantsNumber.MatchString(args.Query))
	f.Sample = sample
	return map[string]finding{cmp.Or(args.Task, args.Query): f}, nil
}

func openSample(ctx context.Context, dir, folder string) (*index.Index, error) {
	if !filepath.IsLocal(folder) || filepath.Clean(folder) == "." {
		return nil, pawl.Refuse(errors.New("sample must name a folder below the machine's"))
	}
	x, err := index.InMemory()
	if err != nil {
		return nil, err
	}
	summary, err := x.Update(ctx, index.Request{Dir: dir, Paths: []string{folder}})
	if err == nil && summary.Documents == 0 {
		err = fmt.Errorf("%s has no documents", folder)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("nothing is indexed, and %w; run `pawl index` on your documents", err), x.Close())
	}
	return x, nil
}

// namesIn gives the words that start with a capital.
func namesIn(texts []string) string {
	const maxNames = 30
	var names []string
	for word := range strings.FieldsSeq(strings.Join(texts, " ")) {
		if len(names) < maxNames && unicode.IsUpper([]rune(word)[0]) {
			names = append(names, word)
		}
	}
	return strings.Join(names, " ")
}

func describe(results index.Results, wantsNumber bool) finding {
	f := finding{Docs: []any{}, Quotes: []quote{}, Missing: []string{}, Lead: 1}
	for _, t := range results.Terms {
		if t.Passages == 0 && !t.Context && len(f.Missing) < maxMissing {
			f.Missing = append(f.Missing, t.Text)
		}
	}
	p := picker{terms: results.Terms, wantsNumber: wantsNumber}
	var best candidate
	for i, hit := range results.Hits[:min(len(results.Hits), maxRetrieved)] {
		f.Docs = append(f.Docs, hit.Doc)
		share, picked := hit.Score/results.Hits[0].Score, p.pick(hit, i == 0)
		switch i {
		case 0:
			f.Named, best = hit.Named, picked[0]
		case 1:
			f.Lead = round(1 - share)
		}
		if i < quotedDocs && share >= quotedShare || !f.Named && picked[0].rivals(best) {
			for _, c := range picked {
				f.Quotes = append(f.Quotes, c.quote)
			}
		}
	}
	return f
}

// picker chooses the sentences to quote.
type picker struct {
	analyzer    prose.Analyzer
	terms       []index.Term
	wantsNumber bool
}

// candidate is a sentence, with how well it answers, and how much of the query it
// holds by itself.
type candidate struct {
	quote
	merit, own float64
}

func (c candidate) rivals(best candidate) bool {
	return c.own > 0 && c.Match >= weakMatch && (c.Match >= best.Match || c.own >= best.own && best.own > 0)
}

// pick gives the sentence that best answers. With two, it adds the one that holds
// the most of the query by itself, if that is nearly as good.
func (p *picker) pick(hit *index.Hit, two bool) []candidate {
	title := p.termSet(hit.Title)
	var all []candidate
	for _, passage := range hit.Passages {
		near := p.termSet(passage.Text)
		for s := range prose.Sentences(passage.Text) {
			c := p.judge(p.termSet(s.Text), title, near)
			c.Doc, c.Quote, c.Offset = hit.Doc, s.Text, passage.Offset+s.Offset
			if s.Heading || s.Text == hit.Title || strings.HasSuffix(s.Text, "?") || prose.Plain(s.Text) == "" {
				c.merit, c.own = c.merit-1, 0 // it says nothing
			} else if p.wantsNumber && c.own > 0 && len(quantities(&p.analyzer, s.Text)) > 0 {
				c.merit += 0.15
			}
			all = append(all, c)
		}
	}
	if len(all) == 0 {
		all = append(all, p.judge(title, title, nil))
		all[0].Doc, all[0].Quote, all[0].Offset = hit.Doc, hit.Title, -1
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(b.merit, a.merit) })
	picked := []candidate{all[0]}
	if two && len(all) > 1 {
		second := slices.MaxFunc(all[1:], func(a, b candidate) int { return cmp.Compare(a.own, b.own) })
		if second.own > 0 && second.own >= 0.9*all[0].own && second.Match >= 0.9*all[0].Match {
			picked = append(picked, second)
		}
	}
	if hit.Named {
		picked[0].Match = 1
	}
	return picked
}

func (p *picker) termSet(text string) prose.Set {
	set := prose.Set{}
	for word := range p.analyzer.Words(text) {
		set[word.Term] = true
	}
	return set
}

func (p *picker) judge(sentence, title, near prose.Set) (c candidate) {
	var total, covered, context float64
	for _, t := range p.terms {
		if t.Context {
			if sentence[t.Term] {
				context = 0.1
			}
			continue
		}
		switch total += t.Weight; {
		case sentence[t.Term]:
			covered, c.own = covered+t.Weight, c.own+t.Weight
		case title[t.Term]:
			covered += inTitle * t.Weight
		case near[t.Term]:
			covered += inPassage * t.Weight
		}
	}
	if total > 0 {
		c.Match, c.own = round(covered/total), c.own/total
	}
	c.merit = c.Match + context
	return c
}
