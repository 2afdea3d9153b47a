package machine

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
)

// FormType is the media type of a form.
const FormType = "application/x-www-form-urlencoded"

// form encodes the named arguments as Stripe, Rails and PHP read them: a[b]=1&c[0]=2.
func (t *Tool) form(args map[string]any, names []string) (string, error) {
	var pairs, empty []string
	for _, name := range names {
		more, err := appendField(pairs, "", name, args[name])
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		} else if len(more) == len(pairs) {
			empty = append(empty, name)
		}
		pairs = more
	}
	return strings.Join(pairs, "&"), t.checkOmitted(args, empty...)
}

// appendField adds the pairs for one member of parent, which is empty at the top. Null and
// what holds nothing have none.
func appendField(pairs []string, parent, key string, v any) (_ []string, err error) {
	if key == "" || strings.ContainsAny(key, "[]") { // The server would read another field than the rules did.
		return nil, fmt.Errorf("a key in a form can't be empty or have a bracket, as %q does; nest the value instead", key)
	} else if parent != "" {
		key = parent + "[" + key + "]"
	}
	switch v := v.(type) {
	case nil:
	case map[string]any:
		for _, member := range slices.Sorted(maps.Keys(v)) {
			if pairs, err = appendField(pairs, key, member, v[member]); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, item := range v {
			if pairs, err = appendField(pairs, key, strconv.Itoa(i), item); err != nil {
				return nil, err
			}
		}
	default:
		written := value.Text(v)
		if _, isNumber := value.NumberText(v); isNumber { // Few servers read an exponent here.
			written = value.Plain(v)
		}
		pairs = append(pairs, url.QueryEscape(key)+"="+url.QueryEscape(written))
	}
	return pairs, nil
}
