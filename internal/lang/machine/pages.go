package machine

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/lang/expr"
)

// Pages says how a read gets every page of a list. Its expressions read only `result`, the
// body of one page. With neither Cursor nor Next, the Link header leads on.
type Pages struct {
	// Items gives a page's part of the list. Nil stands for the whole body.
	Items *expr.Template
	// Cursor gives the argument Param of the next request, and Next gives its URL.
	Cursor, Next *expr.Template
	Param        string
	Max          int
}

const (
	defaultPages = 100
	maxPages     = 10_000
)

var pagesKeys = strings.Fields("items cursor param next max")

func (l *loader) pages(t *Tool, n *node) *Pages {
	if !l.keys(n, "pages", pagesKeys) {
		return nil
	}
	scope := expr.Settings{Semantics: l.semantics}.NewScope(shapes{"result": nil}, nil, l.Report)
	p := &Pages{
		Items: scope.Template(n.Get("items")), Cursor: scope.Template(n.Get("cursor")), Next: scope.Template(n.Get("next")),
		Param: l.text(n.Get("param"), "param"), Max: int(l.count(n.Get("max"), "max", defaultPages, 1, maxPages)),
	}
	switch {
	case t.Effect != Read:
		l.Addf(n.Pos, "only a read can have pages; give %s `effect: read`", t.Name)
	case p.Cursor != nil && p.Next != nil:
		l.Addf(n.Pos, "pages takes cursor or next, and not both")
	case (p.Cursor == nil) != (p.Param == ""):
		l.Addf(n.Pos, "cursor and param go together: the first finds a value in a page, and the second names the argument that sends it back")
	}
	return p
}

func (p *Pages) describe() string {
	text := fmt.Sprintf("up to %d pages", p.Max)
	if p.Items != nil {
		text += " of " + p.Items.Expanded()
	}
	switch {
	case p.Cursor != nil:
		return fmt.Sprintf("%s by %q from %s", text, p.Param, p.Cursor.Expanded())
	case p.Next != nil:
		return text + " by the URL " + p.Next.Expanded()
	}
	return text + " by Link"
}
