package extract

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

var blockTags = prose.NewSet(`address article aside blockquote body br button caption dd details div dl dt fieldset
	figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr label legend li main nav ol option p pre section
	summary table textarea title tr ul`)

// HTML reads a page that is in UTF-8.
func HTML(page string) (Document, error) {
	var b builder
	var block strings.Builder
	var opened string
	elements := nesting{counts: map[string]int{}}
	flush := func() {
		line := strings.Join(strings.FieldsFunc(block.String(), func(r rune) bool { return strings.ContainsRune(" \t\n\f\r", r) }), " ")
		switch opened {
		case "title":
			b.title = cmp.Or(b.title, line)
		case "pre":
			b.preformatted(block.String())
		case "h1", "h2", "h3", "h4", "h5", "h6":
			b.paragraph(int(opened[1]-'0'), line)
		default:
			b.paragraph(0, line)
		}
		block.Reset()
	}
	for tokens := html.NewTokenizer(strings.NewReader(page)); ; {
		switch token := tokens.Next(); token {
		case html.ErrorToken:
			flush()
			return b.document()
		case html.TextToken:
			if !elements.hidden() {
				block.Write(tokens.Text())
			}
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			t := tokens.Token()
			switch tag, seen := t.Data, elements.take(t); {
			case token == html.SelfClosingTagToken && !blockTags[tag], token == html.SelfClosingTagToken && tag == "title":
				tokens.NextIsNotRawText() // XHTML writes an empty script as <script/>.
			case !seen:
			case tag == "td" || tag == "th":
				block.WriteByte(' ')
			case blockTags[tag] && opened == "pre" && elements.counts["pre"] > 0:
				// Highlighters end a line of code with <br>, or with the end of its own element.
				if tag == "br" || token == html.EndTagToken && !strings.HasSuffix(block.String(), "\n") {
					block.WriteByte('\n')
				}
			case blockTags[tag]:
				flush()
				opened = ""
				if token == html.StartTagToken {
					opened = tag
				}
			}
		}
	}
}

// declaration matches a meta tag or an XML declaration that names an encoding.
var declaration = lazy.Regexp(`(?i)\A<(?:meta\s[^>]*?\bcharset|\?xml\s[^>]*?\bencoding)\s*=\s*["']?\s*([\w:.-]+)`)

// DecodePage converts a page to UTF-8 from the encoding that it declares. A page that
// declares none is returned as it is. So is one that is UTF-8 already, because editors
// convert a file and leave its declaration.
func DecodePage(page []byte) ([]byte, error) {
	const escape = 0x1b // ISO-2022-JP is valid UTF-8 too, and only this byte shows it.
	if utf8.Valid(page) && bytes.IndexByte(page, escape) < 0 {
		return page, nil
	}
	for tokens := html.NewTokenizer(bytes.NewReader(page)); tokens.Next() != html.ErrorToken; {
		found := declaration().FindSubmatch(tokens.Raw())
		if found == nil {
			continue
		}
		// A declaration that could be read as ASCII is not in UTF-16, whatever it says.
		if encoding, name := charset.Lookup(string(found[1])); encoding != nil && !strings.HasPrefix(name, "utf-") {
			return encoding.NewDecoder().Bytes(page)
		}
		break
	}
	return page, nil
}
