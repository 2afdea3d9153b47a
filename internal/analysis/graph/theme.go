package graph

// Text always lies on an opaque fill, and lines are a grey that shows on white
// and on black, so one drawing suits light and dark pages.
const (
	lineColour   = "#7d8796"
	nameColour   = "#111827"
	detailColour = "#475569"
	labelFill    = "#f1f5f9"
	labelStroke  = "#cbd5e1"
	markColour   = "#e11d74"
)

// look is how one kind of state appears.
type look struct {
	class        string
	fill, stroke string
	icon         string // This SVG path, in a square of iconSize, keeps colour from being the only sign.
}

var looks = [...]look{
	Plain:   {"plain", "#f8fafc", "#64748b", ""},
	Model:   {"model", "#ede9fe", "#7c3aed", "M8 1Q9 7 15 8Q9 9 8 15Q7 9 1 8Q7 7 8 1Z"},
	Tool:    {"tool", "#dbeafe", "#2563eb", "M2 3.5L7 8L2 12.5M9 13H14"},
	Person:  {"person", "#fef3c7", "#b45309", "M5 4.5a3 3 0 1 0 6 0a3 3 0 1 0-6 0M2 15a6 5 0 0 1 12 0"},
	Success: {"success", "#dcfce7", "#15803d", "M2 8.5L6 12.5L14 3.5"},
	Failure: {"failure", "#fee2e2", "#dc2626", "M3 3L13 13M13 3L3 13"},
}

func (n Node) look() look {
	l := looks[n.Kind]
	if n.Marked {
		l.class, l.stroke = l.class+" marked", markColour
	}
	return l
}
