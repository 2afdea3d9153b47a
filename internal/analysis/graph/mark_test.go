package graph

import (
	"slices"
	"strings"
	"testing"
)

func marked(path ...string) Graph {
	g := deploy
	g.Nodes, g.Edges = slices.Clone(g.Nodes), slices.Clone(g.Edges)
	g.Mark(path)
	return g
}

func TestMark(t *testing.T) {
	for want, path := range map[string][]string{
		"Idle Planning Plan | Idle-Planning Planning-Plan": {"Idle", "Planning", "child.start", "Plan"},
		// A run that is barred from Executing takes its catch without entering it.
		"Approved Failed | Approved-Executing Executing-Failed": {"Approved", "Failed"},
		"|": nil,
	} {
		g, got := marked(path...), []string(nil)
		for _, n := range g.Nodes {
			if n.Marked {
				got = append(got, n.Name)
			}
		}
		got = append(got, "|")
		for _, e := range g.Edges {
			if e.Marked {
				got = append(got, e.From+"-"+e.To)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q marks %q, want %q", path, got, want)
		}
	}
}

func TestEveryFormatShowsMarks(t *testing.T) {
	g := marked("Idle", "Planning")
	for _, c := range []struct {
		drawing string
		want    []string
	}{
		{Mermaid(g), []string{"style s0 stroke:", "style s1 stroke:", "s0 --> s1\n  linkStyle 1 stroke:"}},
		{DOT(g), []string{`s0 -> s1 [color="` + markColour + `", penwidth=3]`}},
		{SVG(g), []string{`class="state model marked" data-state="Planning"`, `class="edge marked" data-from="Idle" data-to="Planning"`}},
	} {
		for _, want := range c.want {
			if !strings.Contains(c.drawing, want) {
				t.Errorf("this lacks %q:\n%s", want, c.drawing)
			}
		}
		if n := strings.Count(c.drawing, markColour); n < 3 || n > 5 {
			t.Errorf("the mark's colour is used %d times, for two states and an edge:\n%s", n, c.drawing)
		}
	}
}
