package research

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/search/index"
	"github.com/pawl/pawl/internal/search/prose"
)

// A term that a sentence lacks still counts this much in a heading above it, or near it.
const (
	inTitle   = 0.8
	inPassage = 0.3
)

// picker chooses the sentences to quote.
type picker struct {
	analyzer    prose.Analyzer
	terms       []index.Term
	wantsNumber bool
	// wantsDirection says that the query has a word such as "raises".
	wantsDirection bool
}

// candidate is a sentence, with how well it answers, and how much of the query it
// holds by itself.
type candidate struct {
	quote
	merit, own float64
	// acronyms has those that its passage defines.
	acronyms acronyms
}

func (c candidate) rivals(best candidate) bool {
	return c.own > 0 && c.Match >= weakMatch && (c.Match >= best.Match || c.own >= best.own && best.own > 0)
}

// pick gives the sentence that best answers, and others that are nearly as good, up to most in all.
func (p *picker) pick(hit *index.Hit, most int) []candidate {
	var all []candidate
	for _, passage := range hit.Passages {
		near := termSet(&p.analyzer, passage.Text)
		defined := acronymsIn(passage.Text)
		for _, s := range pieces(passage.Text) {
			terms := termSet(&p.analyzer, defined.spellOut(s.text))
			c := p.judge(terms, passage.Headings, near)
			c.acronyms = defined
			c.Doc, c.Quote, c.Offset = hit.Doc, s.text, passage.Offset+s.offset
			if s.kind != prose.Paragraph || s.tableHead || s.text == hit.Title || strings.HasSuffix(s.text, "?") || prose.Plain(s.text) == "" {
				c.merit, c.own = c.merit-1, 0 // It asserts nothing.
			} else if p.wantsNumber && c.own > 0 && len(quantities(&p.analyzer, s.text)) > 0 {
				c.merit += 0.15
			} else if assertsNothing().MatchString(s.text) {
				c.merit, c.own = c.merit-0.25, c.own/2
			} else if p.wantsDirection && c.own > 0 && hasDirection(terms) {
				c.merit += 0.1
			}
			all = append(all, c)
		}
	}
	if len(all) == 0 {
		title := termSet(&p.analyzer, hit.Title)
		all = append(all, p.judge(title, title, nil))
		all[0].Doc, all[0].Quote, all[0].Offset = hit.Doc, hit.Title, -1
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(b.merit, a.merit) })
	picked := []candidate{all[0]}
	for _, c := range all[1:] {
		if len(picked) < most && c.own > 0 && c.own >= 0.7*all[0].own && c.merit >= 0.8*all[0].merit {
			picked = append(picked, c)
		}
	}
	if hit.Named {
		picked[0].Match = 1
	}
	return picked
}

func hasDirection(terms prose.Set) bool {
	for term := range terms {
		if _, found := poles[term]; found {
			return true
		}
	}
	return false
}

func termSet(analyzer *prose.Analyzer, text string) prose.Set {
	set := prose.Set{}
	for term := range analyzer.TermsWithParts(text) {
		set[term] = true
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
