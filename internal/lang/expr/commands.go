package expr

import (
	"regexp"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/data/text"
)

const commandsName = "commands"

// parseCost is the charge for each byte of a shell line.
const parseCost = 4

var commandsFunction = cel.Function(commandsName, cel.Overload(commandsName,
	[]*cel.Type{cel.StringType}, cel.ListType(cel.ListType(cel.StringType)), cel.UnaryBinding(commands)))

// These match the backslashes that a shell removes: outside quotes, and inside double quotes.
var (
	bareEscape   = regexp.MustCompile(`(?s)\\(.)`)
	quotedEscape = regexp.MustCompile("\\\\([$`\"\\\\])")
)

// commands lists the words of each simple command in a Bash line, wherever it stands.
func commands(v ref.Val) ref.Val {
	line := shellLine{source: string(v.(types.String)), cost: parseCost * length(v)}
	if line.cost > maxCost {
		return tooCostly(commandsName)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line.source), "")
	if err != nil {
		return errorf("%q is not a whole shell command", text.Clip(line.source, 60))
	}
	found := []any{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				found = append(found, line.words(node.Args))
			}
		case *syntax.DeclClause:
			found = append(found, line.declaration(node))
		}
		return line.cost <= maxCost
	})
	if line.cost > maxCost {
		return tooCostly(commandsName)
	}
	return adapter{}.NativeToValue(found)
}

// shellLine keeps count of the cost of a line's words, which braces and nesting can make far
// longer than the line.
type shellLine struct {
	source string
	cost   uint64
}

func (l *shellLine) words(words []*syntax.Word) (argv []any) {
	for _, word := range words {
		split := *word // The walk must not meet the nodes that splitting makes.
		syntax.SplitBraces(&split)
		for alternative, err := range expand.BracesSeq(nil, &split) {
			if err != nil || l.cost > maxCost {
				l.cost = maxCost + 1
				return nil
			}
			argv = append(argv, l.unquoted(alternative.Parts, bareEscape))
		}
	}
	return argv
}

// declaration gives the words of `export`, `local` and their kin.
func (l *shellLine) declaration(d *syntax.DeclClause) []any {
	argv := []any{d.Variant.Value}
	for _, arg := range d.Args {
		word := l.written(arg)
		if arg.Value != nil {
			word = l.source[arg.Pos().Offset():arg.Value.Pos().Offset()] + l.unquoted(arg.Value.Parts, bareEscape)
		}
		argv = append(argv, word)
	}
	return argv
}

// unquoted removes quotes and escapes. What only a running shell could expand stays as written.
func (l *shellLine) unquoted(parts []syntax.WordPart, escape *regexp.Regexp) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			decoded, _ := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
			word.WriteString(decoded)
		case *syntax.DblQuoted:
			word.WriteString(l.unquoted(part.Parts, quotedEscape))
		default:
			word.WriteString(l.written(part))
		}
	}
	l.cost += partCost + uint64(word.Len())/10
	return word.String()
}

func (l *shellLine) written(node syntax.Node) string {
	return l.source[node.Pos().Offset():node.End().Offset()]
}
