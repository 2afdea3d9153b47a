package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

const replaceMatchesName = "replaceMatches"

// groupReference matches what a $ starts in a replacement, with the name of its group.
var groupReference = regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\w*))`)

var replaceMatchesFunction = cel.Function(replaceMatchesName, cel.MemberOverload(replaceMatchesName,
	[]*cel.Type{cel.StringType, cel.StringType, cel.StringType}, cel.StringType,
	cel.FunctionBinding(func(args ...ref.Val) ref.Val {
		result, _ := replaceMatches(args)
		return result
	})))

// replaceMatches also gives its cost. At worst, the search for each match reads all the text.
func replaceMatches(args []ref.Val) (result ref.Val, cost uint64) {
	in, _ := args[0].(types.String)
	source, _ := args[1].(types.String)
	with, _ := args[2].(types.String)
	p := patternOf(source)
	eachSearch := p.cost(in) + length(with)/10 + 1
	if eachSearch > maxCost {
		return tooCostly(replaceMatchesName), eachSearch
	}
	compiled, err := regexp.Compile(string(source))
	if err != nil {
		return badPattern(string(source), err), eachSearch
	}
	if reference := unknownGroup(compiled, string(with)); reference != "" {
		return errorf("%s in the replacement names no group of the pattern; write ${1} for the first, and $$ for a dollar sign", reference), eachSearch
	}
	mostSearches := maxCost / eachSearch
	matches := compiled.FindAllStringSubmatchIndex(string(in), int(mostSearches))
	cost = eachSearch * uint64(len(matches)+1)
	if cost > maxCost {
		return tooCostly(replaceMatchesName), cost
	}
	var out []byte
	copied, references := 0, strings.Count(string(with), "$")
	for _, match := range matches {
		// No group is longer than its match.
		if len(out)+len(with)+references*(match[1]-match[0]) > value.MaxBytes {
			return errorf("%s would pass the limit of %d MiB", replaceMatchesName, value.MaxBytes>>20), cost
		}
		out = compiled.ExpandString(append(out, in[copied:match[0]]...), string(with), string(in), match)
		copied = match[1]
	}
	return types.String(append(out, in[copied:]...)), cost + uint64(len(out))/10
}

// unknownGroup finds a reference that Go would silently replace with nothing.
func unknownGroup(compiled *regexp.Regexp, with string) string {
	for _, found := range groupReference.FindAllStringSubmatch(with, -1) {
		name := found[1] + found[2]
		index, err := strconv.Atoi(name)
		numbered := err == nil && index <= compiled.NumSubexp() && name == strconv.Itoa(index)
		if found[0] != "$$" && !numbered && (name == "" || !slices.Contains(compiled.SubexpNames(), name)) {
			return text.Clip(found[0], 40)
		}
	}
	return ""
}
