package index

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/search/prose"
)

const (
	// analysisVersion rises when a text would get other passages or terms. An older
	// analysis can still be searched, and an update replaces it.
	analysisVersion = 2

	maxPassageBytes = 4000
	// maxSections leaves enough of a document's passage keys for the rest of its text.
	// Later headings start no passage.
	maxSections = 1 << (passageBits - 2)
	// Of the headings above a passage, the nearest maxHeadings count, up to maxHeadingChars of each.
	maxHeadings     = 6
	maxHeadingChars = 200
)

// analysis is a document as FTS5 takes it.
type analysis struct {
	// passages has at least one, and length counts all their terms.
	passages []passage
	length   int
}

// passage is a part of a document's text. Its terms have a line for each sentence.
type passage struct {
	start, end int
	terms      []byte
	// titleTerms are those of the document's title, and of the headings that it is under.
	titleTerms string
}

// analyze gives each section a passage. It cuts a long section between blocks, and a long
// block between sentences.
func analyze(analyzer *prose.Analyzer, d document) *analysis {
	a := &analysis{}
	var headings []prose.Block
	var p *passage
	// hasBody says that p has more than headings, which stay with the text after them.
	var hasBody bool
	open := func(start int) {
		a.passages = append(a.passages, passage{start: start, end: start, titleTerms: titleTerms(analyzer, d.title, headings)})
		p, hasBody = &a.passages[len(a.passages)-1], false
	}
	open(d.start)
	for block := range prose.Blocks(d.text[d.start:]) {
		block.Offset += d.start
		if block.Kind == prose.Heading && len(a.passages) < maxSections {
			headings = append(slices.DeleteFunc(headings, func(h prose.Block) bool { return h.Level >= block.Level }), block)
			headings = headings[max(0, len(headings)-maxHeadings):]
			if hasBody {
				open(block.Offset)
			} else {
				p.titleTerms = titleTerms(analyzer, d.title, headings)
			}
		} else if hasBody && len(block.Text) <= maxPassageBytes && block.Offset+len(block.Text)-p.start > maxPassageBytes {
			open(block.Offset)
		}
		for s := range prose.Sentences(block.Text) {
			start := block.Offset + s.Offset
			end := start + len(s.Text)
			if end-p.start > maxPassageBytes && p.end > p.start {
				open(start)
			} else if end-p.start > maxPassageBytes { // Only the space before its first sentence is too long.
				p.start = start
			}
			for term := range analyzer.TermsWithParts(s.Text) {
				p.terms = append(append(p.terms, term...), ' ')
				a.length++
			}
			p.end, p.terms = end, append(p.terms, '\n')
		}
		hasBody = hasBody || block.Kind == prose.Paragraph || block.Kind == prose.Code
	}
	return a
}

func titleTerms(analyzer *prose.Analyzer, title string, headings []prose.Block) string {
	terms := slices.Collect(analyzer.TermsWithParts(title))
	for _, heading := range headings {
		for term := range analyzer.TermsWithParts(text.Clip(heading.Title, maxHeadingChars)) {
			if !slices.Contains(terms, term) {
				terms = append(terms, term)
			}
		}
	}
	return strings.Join(terms, " ")
}
