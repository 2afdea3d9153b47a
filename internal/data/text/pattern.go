package text

import "regexp/syntax"

// PatternSize counts a pattern's instructions, of which a short x{1000} has a thousand.
func PatternSize(tree *syntax.Regexp) int {
	n := 1
	if tree.Op == syntax.OpLiteral {
		n = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		n += PatternSize(part) * max(1, tree.Min, tree.Max)
	}
	return n
}
