package research

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/search/index"
	"github.com/pawl/pawl/internal/search/prose"
)

// The sentence that best fits a question often only introduces its answer: a command, a
// list or a default comes next. An excerpt is such a sentence, its anchor, with the text
// around it.

const (
	maxExcerpts = 5
	// maxSections is how many of the best passages are read for them.
	maxSections = 50
	// allExcerptsChars leaves room in an answer for a line that says that it is unsure.
	allExcerptsChars  = maxAnswerChars - 60
	firstExcerptChars = 500
	laterExcerptChars = 300
	// minExcerptChars is the room under which no further excerpt is tried.
	minExcerptChars = 120
	maxHeadingChars = 100
)

// An anchor's merit starts from the share of the query that it covers. A term counts in
// full in the anchor, and by these shares elsewhere or in other forms.
const (
	inBlock   = 0.8
	inSection = 0.4
	asSynonym = 0.7
	// vagueShare is what is left of the weight of one of the vagueTerms.
	vagueShare = 0.4
)

// These are added to an anchor's merit.
const (
	// passageMerit is for the best passage, and headingMerit for a heading with the whole
	// query. Others get their share.
	passageMerit     = 0.5
	headingMerit     = 0.25
	beforeCodeMerit  = 0.2
	instructionMerit = 0.1
	codeLineMerit    = -0.1
	// quotedSectionMerit makes the excerpts come from several places.
	quotedSectionMerit = -0.15
)

var (
	asksYesOrNo  = lazy.Regexp(`(?i)^(?:` + auxiliaries + `)\s`)
	asksForValue = lazy.Regexp(numberQuestion + `|\b(?:who|where)\b`)
	// hasName matches a capital that does not start a sentence.
	hasName   = lazy.Regexp(`\pL,? \p{Lu}`)
	instructs = lazy.Regexp(`(?i)^to \w|\b(?:you can|use the|can be \w+ed (?:with|by|using|via))\b`)
	// vagueTerms say little of what a question is about, however rare they are in a manual.
	vagueTerms = stems("use make get put turn let go work see find want need specific particular given certain different another new once enable set change")
)

// needsExcerpts reports whether a query is better answered by excerpts than by sentences.
// A sentence will do to check a statement, to show a document, and where it gives the very fact that is asked for.
func needsExcerpts(query string, f finding) bool {
	const maxKeywords, fullMatch = 8, 0.8
	switch best := f.Quotes[0]; {
	case asksHow().MatchString(query):
		return true
	case f.Named, !asks(query) && (strings.HasSuffix(query, ".") || prose.CountWords(query) > maxKeywords):
		return false
	case best.Match < fullMatch || strings.HasSuffix(best.Quote, ":"):
		return true
	case asksForValue().MatchString(query):
		return len(quantities(new(prose.Analyzer), best.Quote)) == 0 && !hasName().MatchString(best.Quote)
	}
	return !asksYesOrNo().MatchString(query)
}

// anchor is a piece that an excerpt may be built around.
type anchor struct {
	section *section
	piece   int
	merit   float64
}

// excerpter takes the excerpts for one query.
type excerpter struct {
	analyzer prose.Analyzer
	terms    []index.Term
}

func newExcerpter(terms []index.Term) *excerpter {
	e := &excerpter{}
	for _, t := range terms {
		// The root keeps one rare word, which a manual may put another way, from outweighing the rest.
		t.Weight = math.Sqrt(t.Weight)
		if vagueTerms[t.Term] {
			t.Weight *= vagueShare
		}
		if !t.Context {
			e.terms = append(e.terms, t)
		}
	}
	return e
}

// excerpts gives those that best fit a query, best first. As an answer shows them, they
// take at most room characters, unless the first anchor alone is longer.
func excerpts(results index.Results, room int) (quotes []quote) {
	e := newExcerpter(results.Terms)
	var sections []*section
	for _, hit := range results.Hits {
		for _, passage := range hit.Passages {
			sections = append(sections, &section{Passage: passage, hit: hit})
		}
	}
	slices.SortStableFunc(sections, func(a, b *section) int { return cmp.Compare(b.Score, a.Score) })
	var anchors []anchor
	for _, s := range sections[:min(len(sections), maxSections)] {
		s.pieces = pieces(s.Text)
		s.quoted = make([]bool, len(s.pieces))
		anchors = append(anchors, e.anchorsIn(s, passageMerit*s.Score/cmp.Or(sections[0].Score, 1))...)
	}
	size, topMerit := firstExcerptChars, 0.0
	for tries := 0; tries < 2*maxExcerpts && len(quotes) < maxExcerpts && room >= minExcerptChars && len(anchors) > 0; tries++ {
		best := slices.MaxFunc(anchors, func(a, b anchor) int { return cmp.Compare(a.merit, b.merit) })
		topMerit = max(topMerit, best.merit)
		if best.merit < topMerit/2 {
			break
		}
		q := e.excerpt(best, size, room)
		if q.chars() <= room || len(quotes) == 0 {
			quotes, room, size = append(quotes, q), room-q.chars(), laterExcerptChars
		}
		anchors = slices.DeleteFunc(anchors, func(a anchor) bool { return a.section.quoted[a.piece] })
		for i := range anchors {
			if anchors[i].section == best.section {
				anchors[i].merit += quotedSectionMerit
			}
		}
	}
	return quotes
}

// chars is the room that a quote takes in an answer.
func (q quote) chars() int { return utf8.RuneCountInString(q.line() + "\n") }

// place is the terms of some text, and what a term of the query is worth there.
type place struct {
	terms prose.Set
	worth float64
}

// coverage is the share of the query that some places hold, with rare terms weighing more.
func (e *excerpter) coverage(places ...place) float64 {
	var total, covered float64
	for _, t := range e.terms {
		worth := 0.0
		for _, p := range places {
			if p.terms[t.Term] {
				worth = max(worth, p.worth)
			} else if slices.ContainsFunc(synonyms[t.Term], func(w prose.Word) bool { return p.terms[w.Term] }) {
				worth = max(worth, asSynonym*p.worth)
			}
		}
		total, covered = total+t.Weight, covered+worth*t.Weight
	}
	if total == 0 {
		return 0
	}
	return covered / total
}

// anchorsIn judges each sentence and line of code by its own words and by those around it.
func (e *excerpter) anchorsIn(s *section, sectionMerit float64) (anchors []anchor) {
	sectionTerms, headingCover := termSet(&e.analyzer, s.Text), e.coverage(place{termSet(&e.analyzer, s.hit.Title), 1})
	for start, end := 0, 0; start < len(s.pieces); start = end {
		end = s.blockEnd(start)
		blockTerms, pieceTerms := prose.Set{}, make([]prose.Set, end-start)
		for i, p := range s.pieces[start:end] {
			pieceTerms[i] = termSet(&e.analyzer, p.text)
			maps.Copy(blockTerms, pieceTerms[i])
		}
		blockMerit := sectionMerit + headingMerit*headingCover
		switch kind := s.pieces[start].kind; {
		case kind == prose.Heading:
			headingCover = e.coverage(place{blockTerms, 1})
			continue
		case kind == prose.Markup:
			continue
		case kind == prose.Code:
			blockMerit += codeLineMerit
		case s.isCode(end):
			blockMerit += beforeCodeMerit
		}
		for i, p := range s.pieces[start:end] {
			if p.tableHead || len(pieceTerms[i]) == 0 {
				continue
			}
			merit := blockMerit + e.coverage(place{pieceTerms[i], 1}, place{blockTerms, inBlock}, place{s.Headings, inTitle}, place{sectionTerms, inSection})
			if p.kind == prose.Paragraph && instructs().MatchString(p.text) {
				merit += instructionMerit
			}
			anchors = append(anchors, anchor{s, start + i, merit})
		}
	}
	return anchors
}

// excerpt widens an anchor to at most size characters, and marks what it takes as quoted.
// With its heading and its source, it takes no more than room.
func (e *excerpter) excerpt(a anchor, size, room int) quote {
	s := a.section
	q := quote{Doc: s.hit.Doc, Sentence: s.pieces[a.piece].text, Heading: text.Clip(s.headingOf(a.piece), maxHeadingChars)}
	first, last := s.widen(a.piece, min(size, room-q.chars()))
	for i := first; i <= last; i++ {
		s.quoted[i] = true
	}
	q.Quote, q.Offset = s.span(first, last), s.Offset+s.pieces[first].offset
	q.Match = round(e.coverage(place{termSet(&e.analyzer, q.Quote), 1}, place{s.Headings, inTitle}, place{termSet(&e.analyzer, s.Text), inPassage}))
	return q
}
