package machine

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

// Word is one entry of an exec tool's argv: fixed Text, or the argument Arg.
type Word struct {
	Text string
	Arg  string
	// Splice makes Arg a list of words, which may be flags.
	Splice bool
}

var wordKeys = strings.Fields("arg args")

func (l *loader) argvWord(t *Tool, n *node) Word {
	if n.Kind != document.Map {
		return Word{Text: l.systemText(n, "a word of exec")}
	}
	l.keys(n, "a word of exec", wordKeys)
	if len(n.Fields) != 1 {
		l.Addf(n.Pos, "write {arg: NAME} for one value, or {args: NAME} for a list")
		return Word{}
	}
	f := n.Fields[0]
	w := Word{Arg: l.name(f.Value, f.Key), Splice: f.Key == "args"}
	l.checkArgName(t, w.Arg, f.Value.Pos)
	return w
}

// systemText reads text that goes to the operating system, where NUL would end it.
func (l *loader) systemText(n *node, what string) string {
	s := l.text(n, what)
	if strings.ContainsRune(s, 0) {
		l.Addf(n.Pos, "%s can't hold NUL; pass such text as an argument, on standard input", what)
	}
	return s
}

// Argv gives the command for a call, or says which argument can't be put in it.
func (t *Tool) Argv(args map[string]any) ([]string, error) {
	var argv, empty []string
	for _, w := range t.Exec {
		if w.Arg == "" {
			argv = append(argv, w.Text)
			continue
		}
		values := []any{args[w.Arg]}
		if w.Splice {
			var isList bool
			values, isList = args[w.Arg].([]any)
			if !isList {
				return nil, fmt.Errorf("%s: must be a list, to go in the command", w.Arg)
			} else if len(values) == 0 {
				empty = append(empty, w.Arg)
			}
		}
		for _, v := range values {
			word, err := scalarText(w.Arg, v)
			switch {
			case err != nil:
				return nil, err
			case strings.ContainsRune(word, 0):
				return nil, fmt.Errorf("%s: a command's word can't hold NUL", w.Arg)
			case !w.Splice && strings.HasPrefix(word, "-") && !t.Args.Enumerates(w.Arg, v):
				return nil, fmt.Errorf("%s: starts with -, which the program could take for a flag", w.Arg)
			}
			argv = append(argv, word)
		}
	}
	if len(argv) == 0 {
		return nil, fmt.Errorf("the command is empty")
	}
	return argv, t.checkOmitted(args, empty...)
}

func scalarText(name string, v any) (string, error) {
	switch v.(type) {
	case nil:
		return "", fmt.Errorf("%s: is missing", name)
	case []any, map[string]any:
		return "", fmt.Errorf("%s: must be a string, a number or a boolean here", name)
	}
	return value.Text(v), nil
}
