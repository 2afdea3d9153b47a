package research

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/index"
	"github.com/pawl/pawl/internal/search/prose"
)

const (
	// The first quotedDocs documents are quoted if they score quotedShare of the best.
	// Length lowers a score, so any other is too if its sentence matches as well.
	quotedDocs  = 4
	quotedShare = 0.55
	// bestDocQuotes is how many sentences the best document may give. Any other gives one.
	bestDocQuotes = 3
	maxMissing    = 10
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
	Quotes []quote `json:"quotes" jsonschema:"Verbatim parts of the documents, best first."`
	// Lead is by what share the best document's score is ahead of the next.
	Lead     float64  `json:"lead"`
	Missing  []string `json:"missing" jsonschema:"Words of the query that no document has."`
	Named    bool     `json:"named" jsonschema:"The query named the first document by id or title."`
	Sample   bool     `json:"sample"`
	Acronyms acronyms `json:"acronyms,omitempty" jsonschema:"What the acronyms in the quotes stand for, by their documents."`
}

type quote struct {
	Doc   any    `json:"doc"`
	Quote string `json:"quote"`
	// Offset is in bytes of the document's text, or -1 for its title.
	Offset int `json:"offset"`
	// Match is the share of the query that it covers, with rare words weighing more.
	Match float64 `json:"match"`
	// Heading is that of the section that an excerpt comes from.
	Heading string `json:"heading,omitempty"`
	// Sentence is the one in an excerpt that best fits the query. It is empty if the quote
	// is a sentence alone.
	Sentence string `json:"sentence,omitempty"`
}

func (q quote) isExcerpt() bool { return q.Sentence != "" }

// assertion is the part of a quote that the critic judges.
func (q quote) assertion() string { return cmp.Or(q.Sentence, q.Quote) }

// contains reports whether all of another quote is within q.
func (q quote) contains(other quote) bool {
	return docID(q.Doc) == docID(other.Doc) && q.Offset <= other.Offset && other.Offset+len(other.Quote) <= q.Offset+len(q.Quote)
}

var (
	// framing is the words that make a question, and that no answer need repeat.
	framing     = lazy.Regexp(`(?i)\b(?:ways? to|possible to|(?:want|need|like) to)\b|\bhow\s+(?:long|often|far|old|big|high|tall)\b|^(?:please\s+)?(?:` + requests + `)\s|\b(?:vs|versus|say about)\b`)
	wantsNumber = lazy.Regexp(numberQuestion)
)

const numberQuestion = `(?i)\bhow\s+(?:much|many|long|often|far|old|big|high|tall)\b|\bwhen\b|\b(?:cost|price|year)s?\b`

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
		query.Omit = strings.Join(framing().FindAllString(args.Query, -1), " ")
	}
	if asksHow().MatchString(args.Query) {
		query.Context, query.Vague = query.Context+" "+otherWordsFor(args.Query), vagueTerms
	}
	results, err := x.Search(ctx, query)
	if err != nil {
		return nil, err
	}
	f := describe(results, wantsNumber().MatchString(args.Query))
	if len(f.Quotes) > 0 && needsExcerpts(args.Query, f) {
		// The tasks of one query share an answer. A whole that is too long has no tasks.
		whole, _ := decompose(pawl.Call{}, decomposeArgs{args.Whole})
		f.Quotes = merge(excerpts(results, allExcerptsChars/max(len(whole.Tasks), 1)), f.Quotes)
		f.listQuotedDocs()
	}
	f.Sample = sample
	return map[string]finding{cmp.Or(args.Task, args.Query): f}, nil
}

// merge adds to some excerpts the sentences that none of them has, for the critic to compare.
func merge(excerpts, sentences []quote) []quote {
	return append(excerpts, slices.DeleteFunc(sentences, func(s quote) bool {
		return slices.ContainsFunc(excerpts, func(q quote) bool { return q.contains(s) })
	})...)
}

// listQuotedDocs puts the quoted documents first, after one that the query names, because an
// excerpt may come from one that ranks low as a whole. It drops any quote whose document then has no place.
func (f *finding) listQuotedDocs() {
	var docs []any
	if f.Named {
		docs = append(docs, f.Docs[0])
	}
	for _, q := range f.Quotes {
		docs = append(docs, q.Doc)
	}
	docs, f.Docs = append(docs, f.Docs...), nil
	for _, doc := range docs {
		if len(f.Docs) < maxRetrieved && !slices.Contains(f.Docs, doc) {
			f.Docs = append(f.Docs, doc)
		}
	}
	f.Quotes = slices.DeleteFunc(f.Quotes, func(q quote) bool { return !slices.Contains(f.Docs, q.Doc) })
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
	f := finding{Docs: []any{}, Quotes: []quote{}, Missing: []string{}, Lead: 1, Acronyms: acronyms{}}
	for _, t := range results.Terms {
		if t.Passages == 0 && !t.Context && len(f.Missing) < maxMissing {
			f.Missing = append(f.Missing, t.Text)
		}
	}
	p := picker{terms: results.Terms, wantsNumber: wantsNumber}
	p.wantsDirection = slices.ContainsFunc(results.Terms, func(t index.Term) bool { return hasDirection(prose.Set{t.Term: true}) })
	var best candidate
	for i, hit := range results.Hits[:min(len(results.Hits), maxRetrieved)] {
		f.Docs = append(f.Docs, hit.Doc)
		most := 1
		if i == 0 {
			most = bestDocQuotes
		}
		share, picked := hit.Score/results.Hits[0].Score, p.pick(hit, most)
		switch i {
		case 0:
			f.Named, best = hit.Named, picked[0]
		case 1:
			f.Lead = round(1 - share)
		}
		if i < quotedDocs && share >= quotedShare || !f.Named && picked[0].rivals(best) {
			for _, c := range picked {
				f.Quotes = append(f.Quotes, c.quote)
				for short, words := range c.acronyms {
					if strings.Contains(c.Quote, short) && f.Acronyms[short] == "" {
						f.Acronyms[short] = words
					}
				}
			}
		}
	}
	return f
}
