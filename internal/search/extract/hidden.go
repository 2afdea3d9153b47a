package extract

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

var (
	unseenTags  = prose.NewSet("script style noscript template iframe noembed noframes")
	voidTags    = prose.NewSet("area base br col embed hr img input link meta source track wbr")
	hidingStyle = lazy.Regexp(`(?i)(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))\s*(?:!\s*important\s*)?(?:;|$)`)
	// endedBy has, for an element that needs no end tag, the start tags that end it.
	endedBy = map[string]prose.Set{
		"p": prose.NewSet(`address article aside blockquote dd details div dl dt fieldset figcaption figure footer form
			h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary table td th tr ul`),
		"li": prose.NewSet("li"), "dd": prose.NewSet("dd dt"), "dt": prose.NewSet("dd dt"),
		"td": prose.NewSet("td th tr tbody tfoot"), "th": prose.NewSet("td th tr tbody tfoot"),
		"tr": prose.NewSet("tr tbody tfoot"), "thead": prose.NewSet("tbody tfoot"), "tbody": prose.NewSet("tbody tfoot"),
		"option": prose.NewSet("option optgroup"), "head": prose.NewSet("body"),
	}
)

// nesting follows a page's open elements, to tell what a reader does not see.
type nesting struct {
	open   []string
	counts map[string]int
	// hiddenAt is the depth of the outermost hidden element, or 0.
	hiddenAt int
}

func (n *nesting) hidden() bool { return n.hiddenAt > 0 }

// take follows a tag, and reports whether its element is seen.
func (n *nesting) take(t html.Token) (seen bool) {
	if t.Type == html.EndTagToken {
		seen = !n.hidden()
		for ended := n.counts[t.Data] == 0; !ended; {
			seen = !n.hidden()
			ended = n.pop() == t.Data
		}
		return seen
	}
	for len(n.open) > 0 && endedBy[n.open[len(n.open)-1]][t.Data] {
		n.pop()
	}
	seen = !n.hidden() && !hides(t)
	if t.Type == html.StartTagToken && !voidTags[t.Data] {
		n.open = append(n.open, t.Data)
		if n.counts[t.Data]++; !seen && !n.hidden() {
			n.hiddenAt = len(n.open)
		}
	}
	return seen
}

func (n *nesting) pop() string {
	tag := n.open[len(n.open)-1]
	n.open = n.open[:len(n.open)-1]
	if n.counts[tag]--; len(n.open) < n.hiddenAt {
		n.hiddenAt = 0
	}
	return tag
}

func hides(t html.Token) bool {
	for _, a := range t.Attr {
		if a.Key == "hidden" && !strings.EqualFold(a.Val, "until-found") || a.Key == "style" && hidingStyle().MatchString(a.Val) {
			return true
		}
	}
	return unseenTags[t.Data]
}
