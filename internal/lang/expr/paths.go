package expr

import (
	"net/url"
	"path"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl/pawl/internal/data/text"
)

// The functions on paths and URLs. They look only at the text, and never at a disk or a network.
const (
	underName = "under"
	globName  = "glob"
	urlName   = "url"
)

var usualPorts = map[string]int64{"http": 80, "https": 443, "ws": 80, "wss": 443}

func pathFunctions() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Function(underName, cel.Overload(underName, []*cel.Type{cel.StringType, cel.StringType}, cel.BoolType, cel.BinaryBinding(under))),
		cel.Function(globName, cel.Overload(globName, []*cel.Type{cel.StringType, cel.DynType}, cel.BoolType, cel.BinaryBinding(glob))),
		cel.Function(urlName, cel.Overload(urlName, []*cel.Type{cel.StringType}, cel.MapType(cel.StringType, cel.DynType), cel.UnaryBinding(urlParts))),
	}
}

// under reports whether a path is a root or lies in it.
func under(pathText, rootText ref.Val) ref.Val {
	inner, root := string(pathText.(types.String)), string(rootText.(types.String))
	if inner == "" || root == "" || path.IsAbs(inner) != path.IsAbs(root) {
		return types.False
	}
	inner, root = path.Clean(inner), path.Clean(root)
	rest, within := inner, true
	if root != "." {
		rest, within = strings.CutPrefix(inner+"/", strings.TrimSuffix(root, "/")+"/")
	}
	return types.Bool(within && !strings.HasPrefix(rest+"/", "../"))
}

// glob reports whether a path matches a pattern, or one of a list of them.
func glob(pathText, patterns ref.Val) ref.Val {
	if globCost(pathText, patterns) > maxCost {
		return tooCostly(globName)
	}
	cleaned, matched := path.Clean(string(pathText.(types.String))), false
	for _, item := range oneOrMany(patterns) {
		pattern, isText := item.(types.String)
		if !isText {
			return errorf("a pattern of glob must be a string, not %s", item.Type().TypeName())
		} else if !doublestar.ValidatePattern(string(pattern)) {
			return errorf("%q is not a pattern; close each [ and {", text.Clip(string(pattern), 60))
		}
		matched = matched || doublestar.MatchUnvalidated(string(pattern), cleaned)
	}
	return types.Bool(matched)
}

func oneOrMany(v ref.Val) []ref.Val {
	if list, ok := v.(traits.Lister); ok {
		return elements(list)
	}
	return []ref.Val{v}
}

// globCost supposes the worst: that each way of choosing among a pattern's alternatives is
// tried at every byte of the path.
func globCost(pathText, patterns ref.Val) (total uint64) {
	for _, item := range oneOrMany(patterns) {
		pattern, _ := item.(types.String)
		cost := 1 + (1+length(pathText))*length(pattern)/40
		for _, group := range strings.Split(string(pattern), "{")[1:] {
			cost = min(cost, maxCost) * uint64(1+strings.Count(group, ","))
		}
		total += min(cost, maxCost) + 1
	}
	return total
}

// urlParts refuses what has no host, and the spellings on whose host clients disagree.
func urlParts(v ref.Val) ref.Val {
	source := string(v.(types.String))
	parsed, err := url.Parse(source)
	if err != nil || parsed.Scheme == "" || parsed.Hostname() == "" {
		return errorf("%q is not a URL with a scheme and a host", text.Clip(source, 60))
	}
	port := usualPorts[parsed.Scheme]
	if parsed.Port() != "" {
		written, err := strconv.ParseUint(parsed.Port(), 10, 16)
		if err != nil {
			return errorf("the port of %q is above 65535", text.Clip(source, 60))
		}
		port = int64(written)
	}
	// Only ASCII is folded, so that no look-alike, such as the Kelvin sign, passes for a letter.
	host := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.TrimSuffix(parsed.Hostname(), "."))
	return adapter{}.NativeToValue(map[string]any{
		"scheme": parsed.Scheme, "user": parsed.User.Username(), "host": host, "port": port,
		"path": path.Clean("/" + parsed.Path), "query": parsed.RawQuery, "fragment": parsed.Fragment,
	})
}
