package expr

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/common/ast"

	"github.com/pawl/pawl/internal/data/text"
)

// internalFunctions have names that could be written, but only CEL's own use of them is meant.
var internalFunctions = []string{"in", "_in_", "__not_strictly_false__"}

// Functions lists every function and macro that an expression can call.
var Functions = sync.OnceValue(func() []string {
	names := slices.Collect(maps.Keys(presentEnv().Functions()))
	for _, macro := range presentEnv().Macros() {
		names = append(names, strings.Replace(macro.Function(), "bind", "cel.bind", 1))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return !identifier.MatchString(strings.ReplaceAll(name, ".", "")) || slices.Contains(internalFunctions, name)
	})
})

// usualNames has pawl's function for a name that other languages give it.
var usualNames = map[string]string{
	"any": "exists", "some": "exists", "every": "all", "len": "size", "length": "size", "count": "size", "str": "string", "toString": "string",
	"float": "decimal", "number": "decimal", "Number": "decimal", "parseFloat": "decimal", "toFixed": "fixed", "trunc": "int",
	"least": "min", "greatest": "max", "lower": "lowerAscii", "toLowerCase": "lowerAscii", "upper": "upperAscii", "toUpperCase": "upperAscii",
	"range": "lists.range", "bind": "cel.bind", "includes": "contains", "unique": "distinct", "uniq": "distinct",
	"find": "filter", "where": "filter", "select": "map", "sub": replaceMatchesName, "replaceAll": replaceMatchesName, "regex.replace": replaceMatchesName,
}

// libraryNames stand before a function in other languages, or in extensions of CEL that pawl lacks.
var libraryNames = []string{"math", "Math", "regex", "re"}

// checkFunction reports a call of a function that does not exist, and says whether it exists.
// It comes before the arguments are typed, since a misspelt macro's variable would be unknown too.
func (t *typer) checkFunction(call ast.CallExpr) bool {
	name := call.FunctionName()
	qualified := strings.TrimPrefix(call.Target().AsIdent()+"."+name, ".")
	switch library := call.Target().AsIdent(); {
	case slices.Contains(libraryNames, library) && !t.declares(library):
	case !identifier.MatchString(name), presentEnv().HasFunction(name), slices.Contains(Functions(), name), slices.Contains(Functions(), qualified):
		return true
	default:
		qualified = name
	}
	hint := text.Hint(cmp.Or(usualNames[qualified], usualNames[name], name), Functions())
	if !strings.Contains(hint, "did you mean") {
		hint = "; docs/reference/expressions.md lists them all"
	}
	t.addf("unknown function %q%s", text.Clip(qualified, 60), hint)
	return false
}

func (t *typer) declares(name string) bool {
	return t.scope.lets.sources[name] != nil || slices.ContainsFunc(t.locals, func(l local) bool { return l.name == name })
}

var (
	noOverload = regexp.MustCompile(`^found no matching overload for '(.*)' applied to '(.*)'$`)
	undeclared = regexp.MustCompile(`^undeclared reference to '(.*?)'`)

	// These turn the checker's names for functions and types into those that a user knows.
	writtenFunctions = strings.NewReplacer(intQuotient, "/", sortByKeys, "sortBy", "_", "", "@", "")
	writtenTypes     = strings.NewReplacer("int", "number", "optional_type", "optional", "null_type", "null")
)

const formatHint = "format takes a list, with a value for each %s, %d or %.2f, as in '%s owes %.2f'.format([name, amount]); a time becomes text by string()"

// checkerHints add the fix to the complaints that start so.
var checkerHints = [][2]string{
	{"invalid duration argument", "its units are h, m, s and ms, so write 30 days as duration('720h')"},
	{"invalid timestamp argument", "write a date with its time and zone, as in timestamp('2030-01-02T00:00:00Z')"},
	{"too many arguments supplied to string.format", formatHint},
	{"type 'list", "for its length write size(…)"},
	{"type 'string'", "for its length write size(…)"},
}

// explain puts the checker's commonest complaints in a user's words.
func explain(message string) string {
	for _, hint := range checkerHints {
		if strings.HasPrefix(message, hint[0]) {
			return message + "; " + hint[1]
		}
	}
	if m := undeclared.FindStringSubmatch(message); m != nil {
		return fmt.Sprintf("%s can't be used in this way; docs/reference/expressions.md shows how", m[1])
	}
	m := noOverload.FindStringSubmatch(message)
	if m == nil {
		return message
	}
	function, operands := writtenFunctions.Replace(m[1]), writtenTypes.Replace(m[2])
	target, args, isMethod := strings.Cut(operands, ".(")
	switch {
	case m[1] == sortedKeys:
		return "only a list or a map can be walked, not " + operands
	case function == "format":
		return formatHint
	case isMethod:
		return fmt.Sprintf("%s can't be called on %s with (%s; docs/reference/expressions.md shows how", function, target, args)
	}
	return fmt.Sprintf("%s can't be applied to %s; convert with decimal() or string()", function, operands)
}
