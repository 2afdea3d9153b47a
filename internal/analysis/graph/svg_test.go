package graph

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/testenv"
)

// element is any XML element.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

func parse(t *testing.T, svg string) element {
	t.Helper()
	var root element
	if err := xml.Unmarshal([]byte(svg), &root); err != nil {
		t.Fatalf("%v in\n%s", err, svg)
	}
	return root
}

func (e element) get(name string) string {
	for _, a := range e.Attributes {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (e element) all(name string) []element {
	var found []element
	for _, child := range e.Children {
		if child.XMLName.Local == name {
			found = append(found, child)
		}
		found = append(found, child.all(name)...)
	}
	return found
}

// names lists the names of every element and attribute.
func (e element) names() []string {
	names := []string{e.XMLName.Local}
	for _, a := range e.Attributes {
		names = append(names, a.Name.Local)
	}
	for _, child := range e.Children {
		names = append(names, child.names()...)
	}
	return names
}

func TestTextStaysTextInSVG(t *testing.T) {
	skeleton := parse(t, SVG(everywhere("a"))).names()
	for s, shown := range hostile {
		root := parse(t, SVG(everywhere(s)))
		if !slices.Equal(root.names(), skeleton) {
			t.Errorf("%q changed the markup: %v", s, root.names())
		}
		for _, e := range append(root.all("text"), root.all("title")...) {
			if e.Text != shown {
				t.Errorf("got %q, want %q", e.Text, shown)
			}
		}
	}
}

func TestSVGCanBeEmbedded(t *testing.T) {
	for _, name := range parse(t, SVG(agent)).names() {
		if slices.Contains([]string{"script", "style", "id", "href"}, name) || strings.HasPrefix(name, "on") {
			t.Errorf("the drawing has %s", name)
		}
	}
}

func TestTooltipHasWhatWasClipped(t *testing.T) {
	label := strings.Repeat("data.ok && ", 20) + "true"
	titles := parse(t, SVG(Graph{Edges: []Edge{{From: "a", To: "b", Label: label}}})).all("title")
	if len(titles) != 2 || titles[1].Text != label {
		t.Errorf("got %v", titles)
	}
}

func TestTooLargeAMachineSaysSo(t *testing.T) {
	testenv.Slow(t)
	var lines []string
	for _, e := range parse(t, SVG(tangle(3000))).all("text") {
		lines = append(lines, e.Text)
	}
	if got := strings.Join(lines, " "); got != tooLarge {
		t.Errorf("got %.100q", got)
	}
}

func BenchmarkSVG(b *testing.B) {
	for name, shape := range map[string]func(int) Graph{"pipeline": pipeline, "fan": fan, "tangle": tangle} {
		for _, states := range []int{100, 1000} {
			g := shape(states)
			b.Run(fmt.Sprint(name, "/", states), func(b *testing.B) {
				for b.Loop() {
					SVG(g)
				}
			})
		}
	}
}
