package research

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/search/prose"
)

const (
	maxDraftChars    = 20_000
	maxEvidenceBytes = 1 << 20
	maxCitations     = 100
	// supportShare is how many of a sentence's terms the evidence must have.
	supportShare = 0.6
	// minQuoteWords is the least that traces anything, short of a whole sentence.
	minQuoteWords = 3
)

type reflectArgs struct {
	Draft      string     `json:"draft" jsonschema:"The text to check."`
	Provenance []citation `json:"provenance,omitempty" jsonschema:"The quotes that the draft rests on."`
	Evidence   []source   `json:"evidence" jsonschema:"What the run has found."`
}

type citation struct {
	Doc   any    `json:"doc"`
	Quote string `json:"quote"`
}

type source struct {
	Doc  any    `json:"doc"`
	Text string `json:"text"`
}

type reflection struct {
	OK       bool      `json:"ok"`
	Coverage float64   `json:"coverage" jsonschema:"The share of the draft's sentences that have no problem."`
	Problems []problem `json:"problems"`
}

type problem struct {
	Kind   string `json:"kind" jsonschema:"misquoted, unsupported, contradicted or empty."`
	Text   string `json:"text"`
	Detail string `json:"detail"`
}

// reporting is what a draft may say of its sources without their saying it.
var reporting = stems("yes according source document evidence say said state report conflict disagree differ agree one another other however whereas unsure unclear")

// checker holds the evidence, read once.
type checker struct {
	analyzer prose.Analyzer
	claims   []claim
	docs     []any
	// mentions lists, for each term, the claims that have it. common is room to count
	// the terms that each claim shares with another.
	mentions map[string][]int
	common   []int
	// subject and quantities have all that the evidence mentions.
	subject    prose.Set
	quantities []quantity
	// cites says that the draft has quotes, and quoted has their figures.
	cites  bool
	quoted []quantity
}

func reflect(ctx context.Context, _ pawl.Call, args reflectArgs) (reflection, error) {
	r := reflection{Problems: []problem{}}
	size := 0
	for _, s := range args.Evidence {
		size += len(s.Text)
	}
	if err := checkLength("the draft", args.Draft, maxDraftChars); err != nil {
		return r, err
	} else if size > maxEvidenceBytes || len(args.Provenance) > maxCitations {
		return r, pawl.Refuse(errors.New("the limits are 1 MiB of evidence and 100 quotes; give less"))
	}
	c, draft := newChecker(args.Evidence), args.Draft
	for _, cited := range args.Provenance {
		if why := cited.fault(args.Evidence); why != "" {
			r.Problems = append(r.Problems, problem{"misquoted", text.Clip(cited.Quote, 200), why})
		}
		c.cites, c.quoted = true, append(c.quoted, quantities(&c.analyzer, cited.Quote)...)
	}
	for _, s := range args.Evidence {
		draft = strings.ReplaceAll(draft, "["+docID(s.Doc)+"]", "")
	}
	var sentences, sound float64
	for s := range prose.Sentences(draft) {
		if err := ctx.Err(); err != nil {
			return r, err
		} else if prose.Plain(s.Text) == "" {
			continue
		}
		sentences++
		if kind, detail := c.check(s.Text); kind != "" {
			r.Problems = append(r.Problems, problem{kind, s.Text, detail})
		} else {
			sound++
		}
	}
	if sentences == 0 {
		r.Problems = append(r.Problems, problem{"empty", "", "the draft says nothing"})
	}
	r.OK, r.Coverage = len(r.Problems) == 0, round(sound/max(sentences, 1))
	return r, nil
}

// fault says why a quote traces nothing, or is empty.
func (c citation) fault(evidence []source) string {
	quote, words := strings.TrimSpace(c.Quote), prose.CountWords(c.Quote)
	why := "it is not in the evidence from " + text.Clip(docID(c.Doc), 200)
	for _, s := range evidence {
		switch {
		case docID(s.Doc) != docID(c.Doc) || !strings.Contains(s.Text, c.Quote):
		case words < minQuoteWords && !hasSentence(s.Text, quote):
			why = fmt.Sprintf("it is too short to trace; quote %d words or more, or a whole sentence", minQuoteWords)
		case !prose.HasExcerpt(s.Text, quote):
			why = "it starts or ends within a word or a number"
		default:
			return ""
		}
	}
	return why
}

func hasSentence(text, sentence string) bool {
	for s := range prose.Sentences(text) {
		if strings.TrimRight(s.Text, ".!?。") == strings.TrimRight(sentence, ".!?。") {
			return prose.Plain(sentence) != ""
		}
	}
	return false
}

func newChecker(evidence []source) *checker {
	c := &checker{subject: prose.Set{}, mentions: map[string][]int{}}
	for _, s := range evidence {
		for sentence := range prose.Sentences(s.Text) {
			read := readClaim(&c.analyzer, sentence.Text)
			c.claims, c.docs, c.quantities = append(c.claims, read), append(c.docs, s.Doc), append(c.quantities, read.quantities...)
			for term := range read.subject {
				c.subject[term], c.mentions[term] = true, append(c.mentions[term], len(c.claims)-1)
			}
		}
	}
	c.common = make([]int, len(c.claims))
	return c
}

func (c *checker) read(text string) claim {
	stated := readClaim(&c.analyzer, text)
	maps.DeleteFunc(stated.subject, func(term string, _ bool) bool { return reporting[term] })
	return stated
}

// dispute judges a claim by the evidence that is nearest to it. Where sources
// conflict, it may follow any of them.
func (c *checker) dispute(stated claim) (kind, detail string) {
	most, last := 1, -1
	clear(c.common)
	for term := range stated.subject {
		for _, i := range c.mentions[term] {
			c.common[i]++
			most = max(most, c.common[i])
		}
	}
	for i, n := range c.common {
		if n < most || 2*n < min(len(stated.subject), len(c.claims[i].subject)) {
			continue
		} else if how, _, _ := disagreement(stated, c.claims[i]); how == "" {
			return "", ""
		}
		last = i
	}
	if last < 0 {
		return "", ""
	}
	kind, why := conflict(stated, c.claims[last])
	return kind, fmt.Sprintf("by %s: %s", docID(c.docs[last]), why)
}

// phrases cuts a sentence where it may turn to another subject, but not within a range.
func phrases(sentence string) (found []string) {
	start := 0
	for _, m := range phraseEnd().FindAllStringSubmatchIndex(sentence, -1) {
		found, start = append(found, sentence[start:m[2]]), m[3]
	}
	return append(found, sentence[start:])
}

var phraseEnd = lazy.Regexp(`(?i)([,;]\s|\s(?:and|but|while|whereas)\s)[^\d$€£]`)

func (c *checker) check(sentence string) (kind, detail string) {
	stated := c.read(sentence)
	if how, why := c.dispute(stated); how != "" {
		return "contradicted", why
	}
	// A sentence can have all the right figures, each beside the wrong subject.
	for _, part := range phrases(sentence) {
		if p := c.read(part); len(p.quantities) > 0 && len(stated.quantities) > 1 {
			if how, why := c.dispute(p); how == byNumber {
				return "contradicted", why
			}
		}
	}
	for _, q := range stated.quantities {
		gives := func(known quantity) bool { known.unit = q.unit; return known.overlaps(q) }
		if !slices.ContainsFunc(c.quantities, gives) {
			return "unsupported", fmt.Sprintf("the evidence does not give %q", q.text)
		} else if c.cites && !slices.ContainsFunc(c.quoted, gives) {
			return "unsupported", fmt.Sprintf("no quote gives %q", q.text)
		}
	}
	if shared(stated.names, c.subject) < shared(stated.names, stated.subject) {
		return "unsupported", "it has a name that the evidence does not"
	}
	if n := shared(stated.subject, c.subject); float64(n) < supportShare*float64(len(stated.subject)) {
		return "unsupported", fmt.Sprintf("the evidence has only %d of its %d terms", n, len(stated.subject))
	}
	return "", ""
}
