package machine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
)

// planDeletes matches a plan's list of deletions, and its path but for the last name. A test for the list is left alone.
var planDeletes = regexp.MustCompile(`(has\(\s*)?\b((?:args|data)(?:\.\w+)+)\.deletes\b`)

// countingMoves gives the condition of a rule on tofu.apply. One that reads the addresses of a
// plan's deletions, and says nothing of moves, gets each move's old address among them.
// Otherwise a `moved` block would take a protected resource out of the rule's reach.
func (l *loader) countingMoves(require *node, tools []*Tool) *node {
	if require == nil || l.semantics.FirstLanguage() || !slices.ContainsFunc(tools, func(t *Tool) bool { return t.Func == "tofu.apply" }) {
		return require
	}
	source := value.Text(require.Scalar)
	if !strings.Contains(source, ".address") || strings.Contains(source, ".moves") {
		return require
	}
	widened := *require
	widened.Scalar = planDeletes.ReplaceAllStringFunc(source, func(list string) string {
		if strings.HasPrefix(list, "has(") {
			return list
		}
		return fmt.Sprintf("(%[1]s.deletes + (has(%[1]s.moves) ? %[1]s.moves.map(m, {'address': m.previous_address, 'type': m.type}) : []))",
			strings.TrimSuffix(list, ".deletes"))
	})
	return &widened
}
