package expr

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// adapter shows values to CEL without copying them.
type adapter struct{ floats bool }

func adapterOf(version semantics.Version) adapter { return adapter{floats: version.FloatNumbers()} }

func (a adapter) NativeToValue(native any) ref.Val {
	switch v := native.(type) {
	case map[string]any:
		return types.NewStringInterfaceMap(a, v)
	case []any:
		return types.NewList(a, v)
	case value.Big, value.Decimal:
		if a.floats {
			return floatOf(v)
		}
		return decimal{v}
	}
	return types.DefaultTypeAdapter.NativeToValue(native)
}

// exporter copies results out of CEL, within the limits on one value.
type exporter struct{ bytes int }

var errTooLarge = fmt.Errorf("the result is larger than the limit of %d MiB", value.MaxBytes>>20)

func (x *exporter) export(v ref.Val, depth int) (any, error) {
	x.bytes += 2
	switch v := v.(type) {
	case types.String:
		x.bytes += len(v)
	case bigInt:
		x.bytes += len(v)
	case decimal:
		x.bytes += len(value.Text(v.number))
	}
	if x.bytes > value.MaxBytes {
		return nil, errTooLarge
	}
	switch v := v.(type) {
	case types.Null:
		return nil, nil
	case types.Bool, types.Int, decimal, bigInt:
		return v.Value(), nil
	case types.String:
		if !utf8.ValidString(string(v)) {
			return nil, fmt.Errorf("the result is not Unicode text")
		}
		return string(v), nil
	case types.Uint:
		return value.Number(strconv.FormatUint(uint64(v), 10))
	case types.Double:
		return value.Float(float64(v))
	case types.Timestamp, types.Duration:
		return v.ConvertToType(types.StringType).Value(), nil
	case *types.Optional:
		if !v.HasValue() {
			return nil, nil
		}
		return x.export(v.GetValue(), depth)
	case traits.Lister:
		return x.list(v, depth+1)
	case traits.Mapper:
		return x.object(v, depth+1)
	}
	return nil, fmt.Errorf("a value of type %s is not JSON; convert it to a string", v.Type().TypeName())
}

func (x *exporter) list(v traits.Lister, depth int) (any, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	list := []any{}
	for it := v.Iterator(); it.HasNext() == types.True; {
		item, err := x.export(it.Next(), depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (x *exporter) object(v traits.Mapper, depth int) (any, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	object := map[string]any{}
	// In order, so that the first error is always the same one.
	for _, key := range elements(inOrder(v).(traits.Lister)) {
		name, ok := key.(types.String)
		if !ok {
			return nil, fmt.Errorf("a key of type %s is not JSON; convert it to a string", key.Type().TypeName())
		}
		if !utf8.ValidString(string(name)) {
			return nil, fmt.Errorf("a key in the result is not Unicode text")
		}
		x.bytes += len(name) + len(`"":`)
		var err error
		if object[string(name)], err = x.export(v.Get(key), depth); err != nil {
			return nil, err
		}
	}
	return object, nil
}
