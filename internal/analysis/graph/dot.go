package graph

import (
	"fmt"
	"strings"
)

// DOT gives g in the language of Graphviz.
func DOT(g Graph) string {
	ix := index(g)
	var out strings.Builder
	fmt.Fprintf(&out, "digraph %s {\n", dotText(oneLine(g.Name, maxNameChars)))
	fmt.Fprintf(&out, "  node [shape=box, style=\"rounded,filled\", margin=\"0.2,0.1\", fontname=Helvetica, fontsize=12, fontcolor=%q];\n", nameColour)
	fmt.Fprintf(&out, "  edge [color=%q, arrowsize=0.7, fontname=Helvetica, fontsize=10, fontcolor=%q];\n", lineColour, detailColour)
	for i, n := range ix.nodes {
		l := n.look()
		fmt.Fprintf(&out, "  s%d [label=%s, fillcolor=%q, color=%q", i, dotText(n.lines()...), l.fill, l.stroke)
		if n.Kind.ends() {
			out.WriteString(", peripheries=2")
		}
		if n.Marked {
			out.WriteString(", penwidth=3")
		}
		out.WriteString("];\n")
	}
	if ix.start >= 0 {
		fmt.Fprintf(&out, "  start [shape=point, width=0.15, color=%q];\n  start -> s%d;\n", lineColour, ix.start)
	}
	for _, a := range ix.arcs {
		var attributes []string
		if label := oneLine(a.Label, maxLabelChars); label != "" {
			attributes = append(attributes, "label="+dotText(wrap(label)...))
		}
		if a.Catch {
			attributes = append(attributes, "style=dashed")
		}
		if a.Marked {
			attributes = append(attributes, fmt.Sprintf("color=%q, penwidth=3", markColour))
		}
		fmt.Fprintf(&out, "  s%d -> s%d", a.from, a.to)
		if len(attributes) > 0 {
			fmt.Fprintf(&out, " [%s]", strings.Join(attributes, ", "))
		}
		out.WriteString(";\n")
	}
	out.WriteString("}\n")
	return out.String()
}

// Graphviz expands backslash escapes and HTML entities in a quoted label.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func dotText(lines ...string) string {
	return `"` + dotEscapes.Replace(strings.Join(lines, "\n")) + `"`
}
