package graph

import (
	"fmt"
	"strings"
	"unicode"
)

// Mermaid gives g as a Mermaid flowchart.
func Mermaid(g Graph) string {
	ix := index(g)
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	if name := oneLine(g.Name, maxNameChars); name != "" {
		fmt.Fprintf(&out, "  %%%% %s\n", mermaidText(name))
	}
	var used [len(looks)]bool
	for i, n := range ix.nodes {
		lines := n.lines()
		for j := range lines {
			lines[j] = mermaidText(lines[j])
		}
		shape := `"` + strings.Join(lines, "<br>") + `"`
		if n.Kind.ends() {
			shape = "[" + shape + "]"
		}
		fmt.Fprintf(&out, "  s%d(%s):::%s\n", i, shape, looks[n.Kind].class)
		used[n.Kind] = true
		if n.Marked {
			fmt.Fprintf(&out, "  style s%d stroke:%s,stroke-width:3px\n", i, markColour)
		}
	}
	if ix.start >= 0 {
		fmt.Fprintf(&out, "  start((\" \")) --> s%d\n", ix.start)
		fmt.Fprintf(&out, "  style start fill:%s,stroke:none\n", lineColour)
	}
	for i, a := range ix.arcs {
		arrow := "-->"
		if a.Catch {
			arrow = "-.->"
		}
		if label := oneLine(a.Label, maxLabelChars); label != "" {
			arrow += `|"` + mermaidText(label) + `"|`
		}
		fmt.Fprintf(&out, "  s%d %s s%d\n", a.from, arrow, a.to)
		if a.Marked {
			// Links are numbered as written, and the start's is the first.
			fmt.Fprintf(&out, "  linkStyle %d stroke:%s,stroke-width:3px\n", i+min(ix.start+1, 1), markColour)
		}
	}
	for kind, l := range looks {
		if used[kind] {
			fmt.Fprintf(&out, "  classDef %s fill:%s,stroke:%s,color:%s\n", l.class, l.fill, l.stroke, nameColour)
		}
	}
	return out.String()
}

// mermaidText writes as an entity all but the characters known to be harmless.
// Even inside quotes, Mermaid acts on HTML, Markdown, maths, icon names and
// directives.
func mermaidText(s string) string {
	if s == "" {
		return " " // Empty quotes are a syntax error.
	}
	runes := []rune(s)
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		harmless := inWord(i) || strings.ContainsRune(",'=?/(…", r)
		switch r {
		case '_', '-', '.':
			harmless = inWord(i-1) && inWord(i+1)
		case ')':
			harmless = strings.ContainsRune(string(runes[:i]), '(') // A "1) " would start a list.
		case ' ':
			// "direction LR" anywhere on a line makes the line a statement.
			harmless = !strings.HasSuffix(out.String(), "direction")
		}
		if harmless {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
