package graph

import (
	"fmt"
	"html"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

const (
	fontFamily      = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', 'Liberation Mono', monospace"
	maxTooltipChars = 500
	tooLarge        = "This machine is too large to draw as SVG. Use DOT."
)

// SVG draws g from the top down, on a transparent background.
//
// The result is both a file and an element for a page. It has no script, style
// or id, so it suits a strict content security policy, and a page may hold
// several. A style sheet can restyle these groups:
//
//	g.state.KIND[data-state]     KIND is plain, model, tool, person, success or failure
//	g.edge[data-from][data-to]   and .catch; long edges to one state merge, and end where they do
//	g.label
//	circle.start
//	g.marked                     a state or an edge that is marked
//
// If long edges cross rows about half a million times in all, the drawing says
// only that the machine is too large.
func SVG(g Graph) string {
	s, ok := compose(index(g))
	var notice placedEdge
	if !ok {
		notice.lines = wrap(tooLarge)
		notice.label.size = labelSize(notice.lines)
		s.size = notice.label.size
	}
	var c canvas
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" class="pawl-graph" role="img" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="%s" font-size="%d" text-anchor="middle">`+"\n",
		max(1, s.width), max(1, s.height), fontFamily, smallFontSize)
	c.printf("<title>%s</title>\n", html.EscapeString(oneLine(g.Name, maxTooltipChars)))
	for _, e := range s.edges {
		c.edge(e)
	}
	if s.start != nil {
		c.printf(`<circle class="start" cx="%d" cy="%d" r="%d" fill="%s"/>`+"\n", s.start.x, s.start.y, startRadius, lineColour)
	}
	for _, e := range s.edges {
		c.label(e)
	}
	c.label(notice)
	for _, state := range s.states {
		c.state(state)
	}
	c.WriteString("</svg>\n")
	return c.String()
}

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(&c.Builder, format, args...) }

func (c *canvas) edge(e placedEdge) {
	class, dashes := "edge", ""
	if e.Catch {
		class, dashes = "edge catch", ` stroke-dasharray="5 4"`
	}
	colour := lineColour
	if e.Marked {
		class, colour = class+" marked", markColour
	}
	c.printf(`<g class="%s" data-from="%s" data-to="%s" stroke="%s" fill="%[4]s">`, class, attribute(e.From), attribute(e.To), colour)
	c.printf(`<path fill="none" stroke-width="%s"%s d="M%d %d`, strokeWidth(e.Marked), dashes, e.path[0].x, e.path[0].y)
	tip := e.path[len(e.path)-1]
	base := point{tip.x - e.arrow.x*arrowLength, tip.y - e.arrow.y*arrowLength}
	for p := e.path; len(p) > 1; p = p[3:] {
		end := p[3]
		if len(p) == 4 {
			end = base // Otherwise the line would blunt the head.
		}
		if p[0] == p[1] {
			c.printf("L%d %d", end.x, end.y)
		} else {
			c.printf("C%d %d %d %d %d %d", p[1].x, p[1].y, p[2].x, p[2].y, end.x, end.y)
		}
	}
	c.WriteString(`"/>`)
	if base != tip {
		wing := point{e.arrow.y * arrowLength / 2, e.arrow.x * arrowLength / 2}
		c.printf(`<polygon stroke="none" points="%d,%d %d,%d %d,%d"/>`, tip.x, tip.y, base.x+wing.x, base.y+wing.y, base.x-wing.x, base.y-wing.y)
	}
	c.WriteString("</g>\n")
}

func strokeWidth(marked bool) string {
	if marked {
		return "3"
	}
	return "1.5"
}

func (c *canvas) label(e placedEdge) {
	if len(e.lines) == 0 {
		return
	}
	c.WriteString(`<g class="label">`)
	c.tooltip(maxLabelChars, e.Label)
	c.rect(e.label, labelPadding, fmt.Sprintf(`fill="%s" stroke="%s"`, labelFill, labelStroke))
	for i, line := range e.lines {
		c.text(point{e.label.centre().x, e.label.y + (i+1)*lineHeight}, line, fmt.Sprintf(`fill="%s"`, detailColour))
	}
	c.WriteString("</g>\n")
}

func (c *canvas) state(s placedState) {
	l, radius := s.look(), stateRadius
	if s.Kind.ends() {
		radius = endRadius
	}
	c.printf(`<g class="state %s" data-state="%s">`, l.class, attribute(s.Name))
	c.tooltip(maxNameChars, s.Name, s.Detail)
	c.rect(s.box, radius, fmt.Sprintf(`fill="%s" stroke="%s" stroke-width="%s"`, l.fill, l.stroke, strokeWidth(s.Marked)))
	centre := s.centre()
	if l.icon != "" {
		c.printf(`<path transform="translate(%d %d)" fill="none" stroke="%s" stroke-width="1.6" stroke-linecap="round" stroke-linejoin="round" d="%s"/>`,
			s.x+statePadding, centre.y-iconSize/2, l.stroke, l.icon)
	}
	lines := s.lines()
	at := point{centre.x + s.iconRoom()/2, centre.y + nameFontSize/3 - (len(lines)-1)*lineHeight/2}
	c.text(at, lines[0], fmt.Sprintf(`class="name" font-size="%d" font-weight="600" fill="%s"`, nameFontSize, nameColour))
	for _, line := range lines[1:] {
		c.text(point{at.x, at.y + lineHeight + 1}, line, fmt.Sprintf(`class="detail" fill="%s"`, detailColour))
	}
	c.WriteString("</g>\n")
}

// tooltip gives more of the texts that are clipped where they are shown.
func (c *canvas) tooltip(shownChars int, texts ...string) {
	var clipped []string
	for _, s := range texts {
		if long := oneLine(s, maxTooltipChars); long != oneLine(s, shownChars) {
			clipped = append(clipped, long)
		}
	}
	if len(clipped) > 0 {
		c.printf("<title>%s</title>", html.EscapeString(strings.Join(clipped, "\n")))
	}
}

func (c *canvas) rect(b box, radius int, attributes string) {
	c.printf(`<rect x="%d" y="%d" width="%d" height="%d" rx="%d" %s/>`, b.x, b.y, b.width, b.height, radius, attributes)
}

func (c *canvas) text(at point, s, attributes string) {
	c.printf(`<text x="%d" y="%d" %s>%s</text>`, at.x, at.y, attributes, html.EscapeString(s))
}

// attribute keeps a name whole, so that a page can find the state by it.
func attribute(name string) string { return html.EscapeString(text.Inert(name)) }
