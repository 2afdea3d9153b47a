package expr

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// The functions that say where a value came from.
const (
	mentionsName   = "mentions"
	mentionsIDName = "mentionsId"
	fieldsName     = "fields"
)

// partCost is the charge for reaching one part of a value.
const partCost = 10

func provenanceFunctions(version semantics.Version) []cel.EnvOption {
	binary := func(name string, second, result *cel.Type, f func(a, b ref.Val) ref.Val) cel.EnvOption {
		return cel.Function(name, cel.Overload(name, []*cel.Type{cel.DynType, second}, result,
			cel.BinaryBinding(func(a, b ref.Val) ref.Val {
				// CEL charges for a call only once it has returned.
				if provenanceCost(version, name, a, b) > maxCost {
					return tooCostly(name)
				}
				return f(a, b)
			})))
	}
	return []cel.EnvOption{
		binary(mentionsName, cel.DynType, cel.BoolType, func(in, sought ref.Val) ref.Val { return mentions(in, sought, false) }),
		binary(mentionsIDName, cel.DynType, cel.BoolType, func(in, sought ref.Val) ref.Val { return mentions(in, sought, true) }),
		binary(fieldsName, cel.StringType, cel.ListType(cel.DynType), func(in, name ref.Val) ref.Val { return fields(decoded(version, in), name) }),
	}
}

// provenanceCost bounds a call's work by its arguments alone.
func provenanceCost(version semantics.Version, function string, in, sought ref.Val) uint64 {
	if function != fieldsName {
		// At worst, most of what is sought is compared at every token.
		return searchCost(in, 1+length(sought)/4)
	}
	source, isText := in.(types.String)
	size := uint64(len(source))
	if !isText {
		return searchCost(in, 0)
	} else if size <= maxCost && !version.FirstLanguage() && !jsontext.Value(source).IsValid() {
		size = yamlCost(source)
	}
	if size <= maxCost && strings.Contains(string(source), "*") {
		return size + searchCost(decoded(version, in), 0) // YAML's aliases make a value larger than its text
	}
	return size
}

// yamlCost charges for each character that may begin a node, as a node takes about a kilobyte to read.
func yamlCost(source types.String) uint64 {
	const nodeCost = 100
	cost := uint64(len(source))
	for _, mark := range []string{",", ": ", "\n", "\r", "- ", "? ", "[", "{"} {
		cost += nodeCost * uint64(strings.Count(string(source), mark))
	}
	return cost
}

// searchCost is the cost of walking v and reading its text the given number of times. It stops
// once past maxCost: a list that holds another twice is cheap to build, and slow to walk.
func searchCost(v ref.Val, readings uint64) (total uint64) {
	walk(nil, v, func(_, part ref.Val) bool {
		s, _ := part.(types.String)
		total += partCost + readings*(uint64(len(s))/10+digitsCost(part))
		return total <= maxCost
	})
	return total
}

// walk visits v and then its parts, each with its key if it has one, until visit
// returns false. It reports whether it got to the end.
func walk(key, v ref.Val, visit func(key, part ref.Val) bool) bool {
	if !visit(key, v) {
		return false
	}
	switch v := v.(type) {
	case *types.Optional:
		return !v.HasValue() || walk(nil, v.GetValue(), visit)
	case traits.Mapper:
		for _, name := range elements(inOrder(v).(traits.Lister)) {
			if !walk(name, v.Get(name), visit) {
				return false
			}
		}
	case traits.Lister:
		for it := v.Iterator(); it.HasNext() == types.True; {
			if !walk(nil, it.Next(), visit) {
				return false
			}
		}
	}
	return true
}

// fields lists what in holds under name, at any depth. It decodes no text within in:
// text inside a record is often a stranger's, and must not pass for more records.
func fields(in, name ref.Val) ref.Val {
	var found []ref.Val
	walk(nil, in, func(key, part ref.Val) bool {
		if key, ok := key.(types.String); ok && key == name {
			found = append(found, part)
		}
		return true
	})
	return types.NewRefValList(adapter{}, found)
}

// decoded reads text as JSON or YAML, and gives null if it is neither.
func decoded(version semantics.Version, v ref.Val) ref.Val {
	source, isText := v.(types.String)
	if !isText {
		return v
	} else if parsed, err := version.ParseJSON([]byte(source)); err == nil {
		return adapterOf(version).NativeToValue(parsed)
	} else if !version.FirstLanguage() && yamlCost(source) > maxCost {
		return types.NullValue // It was charged as JSON, and is past a limit on that.
	}
	var report document.Report
	root := version.Dialect().YAML([]byte(source), &report)
	if report.Len() > 0 {
		return types.NullValue
	}
	return adapterOf(version).NativeToValue(root.Value())
}

// mentions looks for sought in each string and number of in. With asID, the case of
// ASCII letters, spaces and hyphens make no difference.
func mentions(in, sought ref.Val, asID bool) ref.Val {
	token, ok := scalarText(sought)
	if !ok && sought.Type() != types.NullType {
		return errorf("only a string or a number can be mentioned, not %s", sought.Type().TypeName())
	}
	if !strings.ContainsFunc(token, alphanumeric) {
		return types.False
	}
	tokens := []string{token}
	if isNumber(sought) {
		tokens = append(tokens, otherSpellings(sought, token)...)
	}
	if asID {
		for i, token := range tokens {
			tokens[i] = strings.Map(foldID, token)
		}
	}
	return types.Bool(!walk(nil, in, func(_, part ref.Val) bool {
		s, _ := scalarText(part)
		return !slices.ContainsFunc(tokens, func(token string) bool { return holdsToken(s, token, asID) })
	}))
}

// otherSpellings lists other ways to write a number: with no exponent, and with zeros up to
// two places. A third would let 21 pass for 21.000, which many write for thousands.
func otherSpellings(number ref.Val, written string) (others []string) {
	if plain := floatWithoutExponent(number, written); plain != "" {
		written = plain
		others = append(others, written)
	}
	switch _, fraction, _ := strings.Cut(written, "."); {
	case strings.Contains(written, "e"):
	case fraction == "":
		others = append(others, written+".0", written+".00")
	case len(fraction) == 1:
		others = append(others, written+"0")
	}
	return others
}

func scalarText(v ref.Val) (string, bool) {
	if v.Type() != types.StringType && !isNumber(v) {
		return "", false
	}
	s, ok := v.ConvertToType(types.StringType).(types.String)
	return string(s), ok
}

func holdsToken(s, token string, asID bool) bool {
	for start, r := range s {
		if asID && foldID(r) < 0 {
			continue
		}
		rest, ok := cutToken(s[start:], token, asID)
		if !ok {
			continue
		}
		before, n := utf8.DecodeLastRuneInString(s[:start])
		earlier, _ := utf8.DecodeLastRuneInString(s[:start-n])
		after, n := utf8.DecodeRuneInString(rest)
		later, _ := utf8.DecodeRuneInString(rest[n:])
		if !continuesToken(before, earlier) && !continuesToken(after, later) {
			return true
		}
	}
	return false
}

// cutToken gives what follows token, if s starts with it.
func cutToken(s, token string, asID bool) (rest string, ok bool) {
	if !asID {
		return strings.CutPrefix(s, token)
	}
	for s != "" && token != "" {
		r, n := utf8.DecodeRuneInString(s)
		s = s[n:]
		if r = foldID(r); r < 0 {
			continue
		}
		want, n := utf8.DecodeRuneInString(token)
		if r != want {
			return "", false
		}
		token = token[n:]
	}
	return s, token == ""
}

// foldID gives -1 for what only groups an id's characters. It folds ASCII alone, so
// that no look-alike, such as the Kelvin sign, passes for a letter.
func foldID(r rune) rune {
	switch {
	case r == '-' || unicode.IsSpace(r):
		return -1
	case 'a' <= r && r <= 'z':
		return r - 'a' + 'A'
	}
	return r
}

// continuesToken reports whether a token goes on into the two characters beside it.
func continuesToken(near, far rune) bool {
	return inWord(near) || strings.ContainsRune("-.@", near) && inWord(far)
}

// inWord leaves out the scripts that put no space around a word.
func inWord(r rune) bool {
	return r == '_' || alphanumeric(r) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

func alphanumeric(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
