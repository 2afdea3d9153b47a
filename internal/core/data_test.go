package core

import (
	"math/rand/v2"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestMergingInPlaceAgreesWithMergingCopies(t *testing.T) {
	m := must.Value(machine.Load("m.yaml", []byte(`{pawl: 1, name: m, start: s, states: {s: {end: success}}, data: {v: {default: {},
		properties: {a: {type: object, additionalProperties: {type: [integer, object]}}, b: {maxProperties: 2}, c: {properties: {a: {}}, additionalProperties: false}}}}}`), nil))
	random := rand.New(rand.NewPCG(1, 1))
	var draw func(depth int) any
	draw = func(depth int) any {
		if depth == 3 || depth > 0 && random.IntN(3) == 0 {
			return []any{int64(1), "text", nil}[random.IntN(3)]
		}
		object := map[string]any{}
		for range random.IntN(3) {
			object[string(rune('a'+random.IntN(4)))] = draw(depth + 1)
		}
		return object
	}
	for range 300 {
		s, want := &step{Run: New(m)}, m.Data["v"].Default
		// Neither what was merged in, nor what was given out, may change later.
		kept := map[*any]string{}
		for range 20 {
			over := draw(0)
			next := value.Merge(want, over)
			if got, whole := s.checkChange(EventMerge, "v", over), m.Data["v"].Schema.Check(next); (got == nil) != (whole == nil) {
				t.Fatalf("%v over %v gives %v, and the whole gives %v", over, want, got, whole)
			} else if got != nil {
				continue
			}
			must.NoError(t, s.applyChange(&Event{Kind: EventMerge, Name: "v", Value: over}))
			if want, kept[&over] = next, value.Text(over); !value.Equal(s.data["v"], want) {
				t.Fatalf("it is %v, want %v", s.data["v"], want)
			} else if random.IntN(5) == 0 {
				given := s.Data()["v"]
				kept[&given] = value.Text(given)
			}
		}
		for v, was := range kept {
			if value.Text(*v) != was {
				t.Fatalf("%s has become %v", was, *v)
			}
		}
	}
}
