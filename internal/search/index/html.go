package index

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"

	"github.com/pawl/pawl/internal/search/prose"
)

var blockTags = prose.NewSet(`address article aside blockquote body br button caption dd details div dl dt fieldset
	figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr label legend li main nav ol option p pre section
	summary table textarea title tr ul`)

// fromHTML gives a page's title, and its visible text with a paragraph for each block. A
// heading is marked as in Markdown.
func fromHTML(page string) (title, text string) {
	var all, block strings.Builder
	var opened, heading string
	elements := nesting{counts: map[string]int{}}
	flush := func() {
		line := strings.Join(strings.FieldsFunc(block.String(), func(r rune) bool { return strings.ContainsRune(" \t\n\f\r", r) }), " ")
		switch block.Reset(); {
		case line == "":
		case opened == "title":
			title = cmp.Or(title, line)
		case len(opened) == 2 && opened[0] == 'h' && opened != "hr":
			heading = cmp.Or(heading, line)
			all.WriteString("# " + line + "\n\n")
		default:
			all.WriteString(line + "\n\n")
		}
	}
	for tokens := html.NewTokenizer(strings.NewReader(page)); ; {
		switch token := tokens.Next(); token {
		case html.ErrorToken:
			flush()
			return cmp.Or(title, heading), all.String()
		case html.TextToken:
			if !elements.hidden() {
				block.Write(tokens.Text())
			}
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			t := tokens.Token()
			switch tag, seen := t.Data, elements.take(t); {
			case token == html.SelfClosingTagToken && !blockTags[tag], token == html.SelfClosingTagToken && tag == "title":
				tokens.NextIsNotRawText() // XHTML's <script/>
			case !seen:
			case tag == "td" || tag == "th":
				block.WriteByte(' ')
			case blockTags[tag]:
				if flush(); token == html.StartTagToken {
					opened = tag
				} else {
					opened = ""
				}
			}
		}
	}
}
