package expr

import (
	"fmt"
	"regexp"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// This file reads numbers as they are written in an expression's source. CEL's parser keeps
// only the nearest double, and drops leading zeros.

var (
	// numberToken matches a literal's digits. Spaces and comments may come between its sign and them.
	numberToken  = regexp.MustCompile(`^(-?)(?:\s|//.*)*(0[xX][0-9a-fA-F]+|\d*\.?\d+(?:[eE][-+]?\d+)?)`)
	leadingZeros = regexp.MustCompile(`^-?0\d`)
	// loneNumber matches an expression that is nothing but a number.
	loneNumber = regexp.MustCompile(`^[-+]?(0[xX][0-9a-fA-F]+|\d*\.?\d+([eE][-+]?\d+)?)[uU]?$`)
	// joinedDigits matches dates, telephone numbers and other codes that CEL would work out as sums.
	joinedDigits = regexp.MustCompile(`^(\d+(-\d+){2,}|\d+(/\d+){2,}|\d{3,}-\d{3,})$`)
	// dressedAmount matches an amount as people write it, such as 1,000, $5 or 19%.
	dressedAmount = regexp.MustCompile(`\d[,_]\d{3}|[$€£]\d|\d%(\s*$|\))`)
	// groupedArgument matches an amount that min or max would take for two.
	groupedArgument = regexp.MustCompile(`\b(?:min|max)\((?:[^()'"]*[\s,])?(\d{1,3},\d{3})\b`)
)

const amountHint = "; write an amount with no separators, currency or percent sign, as in 1000.00 or 0.19"

// literalHints have the fix for each number that CEL's parser refuses as too large.
var literalHints = map[string]string{
	"invalid int literal":              "; write an integer past 64 bits with .0 after it, or quote it if it is text",
	"invalid double literal":           "; write so large a number as decimal('1e400')",
	"token recognition error at: '= '": "; compare with ==",
}

// eachNumberLiteral visits the numeric literals of a tree that has just been parsed from
// source. It gives each as it is written, and its exact value.
func eachNumberLiteral(tree *ast.AST, source string, visit func(e ast.Expr, written string, number any, err error)) {
	var offsets []int // CEL counts characters, and this has the offset of each in bytes
	for offset := range source {
		offsets = append(offsets, offset)
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if !isNumber(e.AsLiteral()) {
			return
		}
		written := "" // stays so if a macro made the literal
		if at, known := tree.SourceInfo().GetOffsetRange(e.ID()); known {
			if token := numberToken.FindStringSubmatch(source[offsets[at.Start]:]); token != nil {
				written = token[1] + token[2]
			}
		}
		digits := written
		if _, rounded := e.AsLiteral().(types.Double); !rounded {
			digits = fmt.Sprint(e.AsLiteral().Value())
		}
		number, err := value.Number(digits)
		visit(e, written, number, err)
	}))
}

// makeLiteralsExact turns each literal that is no plain int into a conversion of its text.
func (t *typer) makeLiteralsExact(tree *ast.AST, source string) {
	if joinedDigits.MatchString(source) {
		t.addf(`%s is an expression, and would be worked out as arithmetic; `+
			`for text write "'%[1]s'", and for arithmetic put spaces round the signs`, text.Clip(source, 60))
		return
	} else if grouped := groupedArgument.FindStringSubmatch(source); grouped != nil {
		t.addf("%s would be read as two numbers%s, or put a space after the comma", grouped[1], amountHint)
	}
	eachNumberLiteral(tree, source, func(e ast.Expr, written string, number any, err error) {
		conversion := map[ref.Type]string{types.DoubleType: decimalName, types.UintType: overloads.TypeConvertInt}[e.AsLiteral().Type()]
		switch {
		case err != nil:
			t.addf("%v", err)
		case leadingZeros.MatchString(written):
			t.addf("the number %s would lose its leading zeros; for text write '%[1]s', and for a number leave them out", text.Clip(written, 60))
		case conversion != "":
			e.SetKindCase(t.factory.NewLiteral(0, types.String(value.Text(number))))
			t.wrap(e, conversion)
		}
	})
}

// misreadAsNumber explains that a template's string, which its author may have meant as text,
// would be sent as a number that is written differently. It gives "" if that is not so.
func misreadAsNumber(source string) string {
	source = strings.TrimSpace(source)
	number, err := value.Number(source)
	if !loneNumber.MatchString(source) || err == nil && value.Text(number) == source {
		return ""
	}
	return fmt.Sprintf(`"%s" is an expression, and would be sent as a number that is written differently; `+
		`for text write "'%[1]s'", and for a number leave out the quotes`, text.Clip(source, 60))
}
