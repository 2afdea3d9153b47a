package expr

import (
	"regexp"
	"regexp/syntax"

	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/pawl/pawl/internal/data/text"
)

// matchesName keeps CEL from swapping its own matches back in.
const matchesName = "@matches"

// pattern is a compiled regular expression, or the reason that its text does not compile.
type pattern struct {
	ref.Val
	compiled *regexp.Regexp
	// size counts instructions, of which a short x{1000} has a thousand.
	size uint64
	err  error
}

func patternOf(v ref.Val) *pattern {
	if p, ok := v.(*pattern); ok {
		return p
	}
	p := &pattern{Val: v}
	source, isText := v.(types.String)
	if !isText {
		return p
	}
	var tree *syntax.Regexp
	if tree, p.err = syntax.Parse(string(source), syntax.Perl); p.err == nil {
		p.size = uint64(text.PatternSize(tree))
	}
	return p
}

// cost supposes the worst: that every instruction is tried at every byte.
func (p *pattern) cost(in ref.Val) uint64 {
	cost := length(in) * p.size / 40
	if p.compiled == nil {
		cost += p.size + length(p.Val)
	}
	return cost
}

// limitedMatches is CEL's matches. Its cost comes from the size of the compiled pattern, and
// is checked before it runs.
func limitedMatches(call interpreter.InterpretableCall) interpreter.InterpretableV2 {
	args := call.Args()
	if literal, ok := args[1].(interpreter.InterpretableConst); ok {
		p := patternOf(literal.Value())
		if source, isText := p.Val.(types.String); isText {
			p.compiled, p.err = regexp.Compile(string(source))
		}
		args = []interpreter.InterpretableV2{args[0], interpreter.NewConstValue(literal.ID(), p)}
	}
	return interpreter.NewCall(call.ID(), matchesName, matchesName, args, func(args ...ref.Val) ref.Val {
		p := patternOf(args[1])
		text, isText := args[0].(types.String)
		switch {
		case !isText || p.Type() != types.StringType:
			return errorf("matches needs two strings, not %s and %s", args[0].Type().TypeName(), p.Type().TypeName())
		case p.err != nil:
			return badPattern(string(p.Val.(types.String)), p.err)
		case p.cost(text) > maxCost:
			return tooCostly(overloads.Matches)
		case p.compiled == nil:
			return text.Match(p.Val)
		}
		return types.Bool(p.compiled.MatchString(string(text)))
	})
}
