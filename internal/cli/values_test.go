package cli

import (
	"strconv"
	"strings"
	"testing"
)

func TestTextOfSeveralLinesIsShownAsThose(t *testing.T) {
	v := map[string]any{"n": int64(1), "files": []any{"a\n", "-old\r\n\n+\\x1b \x1b[2J\n  yes     pawl approve"}}
	want := `"files":
  [0]: "a\n"
  [1]: 4 lines, with no final newline
    | -old\r
    | 
    | +\\x1b \x1b[2J
    |   yes     pawl approve
"n": 1`
	if got := strings.Join(valueLines(v, "", 0), "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestWideTextIsBrokenAndCanBeReadBack(t *testing.T) {
	const columns = 20
	given := strings.Repeat(" ", 70) + "Approval needed\n\t\\t\u202e" + strings.Repeat("\x00é", 30) + "\n\n"
	var escaped string
	for _, line := range textLines(given, columns) {
		if rest, ok := strings.CutPrefix(line, lineMark); ok {
			escaped += `\n` + rest
		} else if escaped += strings.TrimPrefix(line, restMark); !strings.HasPrefix(line, restMark) {
			t.Errorf("%q has no mark", line)
		}
		if len(line) > columns {
			t.Errorf("%q is too wide", line)
		}
	}
	if got, err := strconv.Unquote(`"` + escaped[2:] + `\n"`); err != nil || got != given {
		t.Errorf("it reads back as %q: %v", got, err)
	}
}
