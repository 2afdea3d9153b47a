package schema

import "strings"

// maxRepeats is the longest length or count that is passed on. Local servers
// compile each repeat into a grammar rule, and refuse a grammar with too many.
const maxRepeats = 1000

// Bounds is the [Keep] for servers that can enforce bounds.
func Bounds(keyword string, bound float64) bool {
	repeats := strings.HasSuffix(keyword, "Length") || strings.HasSuffix(keyword, "Items")
	return !repeats || bound <= maxRepeats
}
