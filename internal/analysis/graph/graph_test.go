package graph

import (
	"flag"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var formats = map[string]func(Graph) string{"mmd": Mermaid, "dot": DOT, "svg": SVG}

// hostile maps texts to how they should be shown.
var hostile = map[string]string{
	"end":                           "end",
	"start":                         "start",
	`"]; a -> b [label="`:           `"]; a -> b [label="`,
	`</text><script>go()</script>`:  `</text><script>go()</script>`,
	`' onload='x' &amp; #35; ]]>`:   `' onload='x' &amp; #35; ]]>`,
	"one\r\n  two":                  "one two",
	"\x00\x1b\u202e\ufffe\xff":      `\x00\x1b\u202e\ufffe` + "\ufffd",
	`\N \l \`:                       `\N \l \`,
	`a < 1 && b["c"] || !d`:         `a < 1 && b["c"] || !d`,
	"`**b** _i_ $$x$$ fa:fa-car`":   "`**b** _i_ $$x$$ fa:fa-car`",
	"%%{init: {'theme': 'dark'}}%%": "%%{init: {'theme': 'dark'}}%%",
	"direction LR":                  "direction LR",
	"1) first":                      "1) first",
	"承認を待つ":                         "承認を待つ",
}

// everywhere puts s in every place that takes text.
func everywhere(s string) Graph {
	return Graph{Name: s, Start: s, Nodes: []Node{{Name: s, Detail: s, Kind: Model}}, Edges: []Edge{{From: s, To: s, Label: s}}}
}

func TestGolden(t *testing.T) {
	for _, g := range []Graph{refund, agent} {
		for extension, draw := range formats {
			path, got := filepath.Join("testdata", g.Name+"."+extension), draw(g)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if got != strings.ReplaceAll(string(want), "\r\n", "\n") {
				t.Errorf("%s differs; run with -update and look at the result. Got:\n%s", path, got)
			}
		}
	}
}

func TestTextStaysTextInMermaid(t *testing.T) {
	quoted := regexp.MustCompile(`"[^"\n]*"|%% .*`)
	entity := regexp.MustCompile(`#\d+;`)
	active := regexp.MustCompile("[<>&#;:%$*`|\\\\{}\\[\\]]|direction\\s|\\b_|^\"1\\)")
	skeleton := quoted.ReplaceAllString(Mermaid(everywhere("a")), "")
	for s, shown := range hostile {
		out := Mermaid(everywhere(s))
		if quoted.ReplaceAllString(out, "") != skeleton {
			t.Fatalf("%q changed the syntax:\n%s", s, out)
		}
		var got []string
		for _, q := range quoted.FindAllString(out, -1) {
			for line := range strings.SplitSeq(strings.TrimPrefix(q, "%% "), "<br>") {
				if active.MatchString(entity.ReplaceAllString(line, "x")) {
					t.Errorf("Mermaid would act on %s", line)
				}
				got = append(got, html.UnescapeString(entity.ReplaceAllString(strings.Trim(line, `"`), "&$0")))
			}
		}
		if want := []string{shown, shown, shown, " ", shown}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextStaysTextInDOT(t *testing.T) {
	quoted := regexp.MustCompile(`"(\\["\\n]|[^"\\\n])*"`)
	decode := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")
	skeleton := quoted.ReplaceAllString(DOT(everywhere("a")), "")
	for s, shown := range hostile {
		out := DOT(everywhere(s))
		if quoted.ReplaceAllString(out, "") != skeleton {
			t.Fatalf("%q changed the syntax:\n%s", s, out)
		}
		if got := html.UnescapeString(decode.Replace(out)); strings.Count(got, shown+`"`) != 3 {
			t.Errorf("want %q as title, state and label:\n%s", shown, got)
		}
	}
}

func TestLongTextIsClipped(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	g := Graph{Name: long, Nodes: []Node{{Name: "a", Detail: long}}, Edges: []Edge{{From: "a", To: "b", Label: long}}}
	for extension, draw := range formats {
		if out := draw(g); len(out) > 4000 || !strings.Contains(out, "x…") {
			t.Errorf("%s: not clipped, or not marked so, in %d bytes", extension, len(out))
		}
	}
}

func TestUntidyGraphsDrawAsTidyOnes(t *testing.T) {
	edges := []Edge{{From: "a", To: "b"}}
	untidy := Graph{Start: "c", Nodes: []Node{{Name: "a", Kind: 99}, {Name: "a", Detail: "again", Kind: Tool}}, Edges: edges}
	tidy := Graph{Start: "c", Nodes: []Node{{Name: "a"}, {Name: "c"}, {Name: "b"}}, Edges: edges}
	for extension, draw := range formats {
		if got, want := draw(untidy), draw(tidy); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", extension, got, want)
		}
	}
}

func TestWrap(t *testing.T) {
	for _, want := range [][]string{
		{"data.verdict.cents <= 10000 &&", "data.verdict.owed"},
		{"data.order.shipping.address.", "country"},
		{strings.Repeat("界", 15), "界"},
	} {
		s := strings.ReplaceAll(strings.Join(want, ""), "&&", "&& ")
		if got := wrap(s); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
