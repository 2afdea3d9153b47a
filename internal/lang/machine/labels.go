package machine

import "github.com/pawl/pawl/internal/lang/expr"

const maxLabels = 8

func (l *loader) labels(n *node) map[string]*expr.Template {
	fields := l.entries(n, "labels")
	if len(fields) == 0 {
		return nil
	} else if len(fields) > maxLabels {
		l.Addf(n.Pos, "a machine has at most %d labels", maxLabels)
	}
	labels := map[string]*expr.Template{}
	for _, f := range fields {
		labels[f.Key] = l.scope.Template(f.Value)
	}
	return labels
}
