package graph

import (
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// maxLineCells is the width of a label's line. A wide character takes two cells.
const maxLineCells = 30

// wrap breaks s into lines: at a space, or else after a dot, or else anywhere.
func wrap(s string) []string {
	var lines []string
	for s != "" {
		line := displaywidth.TruncateString(s, maxLineCells, "")
		if len(line) < len(s) {
			if space := strings.LastIndexByte(s[:len(line)+1], ' '); space > 0 {
				line = s[:space]
			} else if dot := strings.LastIndexByte(line, '.'); dot > 0 {
				line = s[:dot+1]
			}
		}
		lines = append(lines, line)
		s = strings.TrimPrefix(s[len(line):], " ")
	}
	return lines
}
