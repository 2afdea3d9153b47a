package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// OnceKeyOf reads a `once` key that a person gives for a tool which has one. That is the key
// itself or, unless the key is an object, the arguments of the call. A value that no call's key
// could equal is refused, since it would stop nothing.
func (t *Tool) OnceKeyOf(given any) (any, error) {
	args, isObject := given.(map[string]any)
	if !isObject || typeOfShape(t.Once.Shape()) == schema.Object {
		if err := checkKeyForm(t.Once, given); err != nil {
			return nil, fmt.Errorf("the once key of %s is %s, and %w", t.Name, t.Once.Expanded(), err)
		}
		return given, nil
	}
	for _, read := range t.Once.Reads() {
		if name := read.Path[0]; name != "args" && name != "tool" {
			return nil, fmt.Errorf("the once key of %s is %s, which a call's arguments do not give; write the key itself", t.Name, t.Once.Expanded())
		}
	}
	key, err := t.Once.Eval(func(name string) any { return map[string]any{"args": args, "tool": t.Name}[name] })
	if err != nil {
		return nil, fmt.Errorf("an object is read as the arguments of %s, and these give no key: %w", t.Name, err)
	}
	return key, nil
}

func typeOfShape(s *schema.Shape) schema.Type {
	if s == nil {
		return ""
	}
	return s.Type
}

// checkKeyForm does not tell numbers from text, because keys do not.
func checkKeyForm(form *expr.Template, key any) error {
	kind := typeOfShape(form.Shape())
	switch key := key.(type) {
	case nil:
		return errors.New("this is null")
	case []any:
		if n, known := form.Items(); known && n != len(key) {
			return fmt.Errorf("this list has %d items, not %d", len(key), n)
		} else if kind != schema.Array {
			return errors.New("this is a list")
		}
	case map[string]any:
		names := slices.Sorted(maps.Keys(form.Fields()))
		if len(names) > 0 && !slices.Equal(names, slices.Sorted(maps.Keys(key))) {
			return errors.New("this does not have just the fields " + strings.Join(names, ", "))
		}
	default:
		if kind == schema.Array || kind == schema.Object {
			return fmt.Errorf("this is one %s, not an %s", value.TypeName(key), kind)
		}
	}
	return nil
}
