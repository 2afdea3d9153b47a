package schema

import (
	"math/rand/v2"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

type generator struct{ *rand.Rand }

func (d generator) one(choices ...any) any { return choices[d.IntN(len(choices))] }

func (d generator) schema(depth int) any {
	if depth == 0 || d.IntN(8) == 0 {
		return d.one(true, false, map[string]any{})
	}
	s := map[string]any{}
	for range d.IntN(4) {
		switch key := d.one("type", "type", "minimum", "maximum", "required", "properties", "additionalProperties", "items", "minItems").(string); key {
		case "type":
			s[key] = d.one("integer", "number", "string", "array", "object", []any{"null", "integer", "object"})
		case "minimum", "maximum":
			s[key] = d.one(int64(0), int64(1), value.Decimal("0.5"))
		case "minItems":
			s[key] = int64(1)
		case "required":
			s[key] = []any{d.one("a", "b")}
		case "properties":
			s[key] = map[string]any{d.one("a", "b").(string): d.schema(depth - 1)}
		default:
			s[key] = d.schema(depth - 1)
		}
	}
	return s
}

func (d generator) value(depth int) any {
	if depth == 0 || d.IntN(2) == 0 {
		return d.one(nil, true, "a", int64(-1), int64(0), int64(1), int64(2), value.Decimal("-0.5"), value.Decimal("1.5"), value.Big("-99999999999999999999"), []any{}, map[string]any{})
	}
	return d.one([]any{d.value(depth - 1), d.value(0)}, map[string]any{"a": d.value(depth - 1)}, map[string]any{"a": d.value(0), "b": d.value(depth - 1)})
}

func TestWhatTheQuickCheckPassesFits(t *testing.T) {
	d, passed, refused := generator{rand.New(rand.NewPCG(1, 2))}, 0, 0
	for range 1000 {
		report := &document.Report{}
		source := value.Canonical(d.schema(3))
		s := Compile(document.YAML(source, report), report)
		for i := 0; i < 40 && s != nil; i++ {
			v := d.value(2)
			err := s.check(s.compiled, v)
			if err != nil {
				refused++
			}
			if s.quick.passes(v) {
				if passed++; err != nil {
					t.Fatalf("%s passes %s, though %v", source, value.Canonical(v), err)
				}
			}
		}
	}
	if passed < 5000 || refused < 5000 {
		t.Errorf("only %d were passed, and %d refused", passed, refused)
	}
}
