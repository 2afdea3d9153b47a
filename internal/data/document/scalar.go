package document

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// Scalars are read here, by the core schema of YAML 1.2. The library partly follows 1.1,
// in which 017 is 15 and a date is a time, and it rounds long numbers.
var (
	coreTags = map[string]bool{"!!str": true, "!!int": true, "!!float": true, "!!bool": true, "!!null": true, "!!seq": true, "!!map": true}
	tagTypes = map[string][]string{"!!int": {"integer"}, "!!float": {"integer", "number"}, "!!bool": {"boolean"}, "!!null": {"null"}}
	words    = map[string]any{
		"": nil, "~": nil, "null": nil, "Null": nil, "NULL": nil,
		"true": true, "True": true, "TRUE": true, "false": false, "False": false, "FALSE": false,
	}
	decimal   = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)
	otherBase = regexp.MustCompile(`^0(o[0-7]+|x[0-9a-fA-F]+)$`)
	notFinite = regexp.MustCompile(`^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
)

// maxBaseChars is the length of the longest number in octal or hex. Anything longer is text.
const maxBaseChars = 802

func (d Dialect) scalar(n *yaml.Node) (any, error) {
	if n.Style&yaml.TaggedStyle == 0 {
		if n.Tag == "!" {
			return nil, fmt.Errorf("YAML drops the ! before %q; quote the whole expression", text.Clip(n.Value, 40))
		}
		if n.Style != 0 {
			return n.Value, nil
		}
		return d.unquoted(n.Value)
	}
	if n.ShortTag() == "!!str" {
		return n.Value, nil
	}
	v, err := d.unquoted(n.Value)
	if err == nil && !slices.Contains(tagTypes[n.ShortTag()], value.TypeName(v)) {
		return nil, fmt.Errorf("%q does not fit its tag %s; drop the tag", text.Clip(n.Value, 40), n.ShortTag())
	}
	return v, err
}

func (d Dialect) unquoted(s string) (any, error) {
	if v, ok := words[s]; ok {
		return v, nil
	}
	switch {
	case d.Code != nil && isCode(s):
		return d.Code(s)
	case decimal.MatchString(s):
		return d.Number(strings.TrimPrefix(s, "+"))
	case len(s) <= maxBaseChars && otherBase.MatchString(s):
		n, _ := new(big.Int).SetString(s, 0)
		return d.Number(n.String())
	case notFinite.MatchString(s):
		return nil, fmt.Errorf("%s is not a finite number; quote it if it is text", s)
	}
	return s, nil
}
