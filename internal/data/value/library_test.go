package value_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
)

type plain struct {
	Zeta   string         `json:"zeta,omitzero"`
	Alpha  any            `json:"alpha"`
	Next   *plain         `json:"next,omitzero"`
	Null   *plain         `json:"null"`
	List   []plain        `json:"list"`
	Object map[string]any `json:"an_object,omitzero"`
	Count  int            `json:"count,omitzero"`
	Flag   bool           `json:"flag,omitzero"`
	Digest value.Digest   `json:"digest,omitzero"`
	Bytes  []byte         `json:"bytes,omitzero"`
	Names  map[string]int `json:"names"`
	Odd    *odd           `json:"odd,omitzero"`
	Shadow *shadow        `json:"shadow,omitzero"`
	Inner
}

type Inner struct {
	Middle string `json:"middle,omitzero"`
}

// shadow hides a field of what it embeds.
type shadow struct {
	Inner
	Middle int `json:"middle"`
}

// odd has what is left to the library.
type odd struct {
	When  time.Time `json:"when,omitzero"`
	Empty []int     `json:"empty,omitempty"`
	Bare  uint8
}

func someText(r *rand.Rand) (text string) {
	pieces := []string{"a", "b", "{", "[", `"`, `\`, "\x00", "\n", "\x7f", "<", "é", "\u2028", "\ue000", "\uffff", "😀", "𐀀"}
	for range r.IntN(4) {
		text += pieces[r.IntN(len(pieces))]
	}
	if r.IntN(500) == 0 {
		text += "\xff"
	}
	return text
}

func someValue(r *rand.Rand, depth int) any {
	switch r.IntN(8 - min(depth, 3)) {
	case 0:
		return []any{nil, true, false, 0.0, math.Copysign(0, -1), 1e21, 1e-7, value.Big("123456789012345678901"), 7}[r.IntN(9)]
	case 1:
		return r.Int64() >> r.IntN(64) * int64(1-2*r.IntN(2))
	case 2:
		return math.Float64frombits(r.Uint64())
	case 3, 4:
		return someText(r)
	case 5:
		return []any{someValue(r, depth+1), someValue(r, depth+1)}[:r.IntN(3)]
	case 6:
		object := map[string]any{}
		for range r.IntN(6) {
			object[someText(r)] = someValue(r, depth+1)
		}
		return object
	}
	p := &plain{Zeta: someText(r), Alpha: someValue(r, depth+1), Count: r.IntN(2), Flag: r.IntN(2) == 0, Digest: value.Digest{byte(r.IntN(2))}}
	if r.IntN(2) == 0 {
		p = &plain{Next: p, List: []plain{*p, {}}, Object: map[string]any{}, Bytes: []byte{1}, Names: map[string]int{"b": 1, "a": 2}, Odd: &odd{}}
		p.Middle, p.Shadow = someText(r), &shadow{Inner{"hidden"}, 1}
	}
	return p
}

// likeTheLibrary holds Marshal to the library, and reports whether they could write v.
func likeTheLibrary(t *testing.T, v any) bool {
	want, wantErr := json.Marshal(v)
	if wantErr == nil {
		wantErr = (*jsontext.Value)(&want).Canonicalize(jsontext.CanonicalizeRawInts(false))
	}
	if got, err := value.Marshal(v); (err == nil) != (wantErr == nil) || string(got) != string(want) && err == nil {
		t.Fatalf("%#v\n got %s, %v\nwant %s, %v", v, got, err, want, wantErr)
	}
	return wantErr == nil
}

func FuzzMarshal(f *testing.F) {
	f.Add(`{"\uffff":[-0.0,1e21,123456789012345678901],"\ud83d\ude00":{},"":"\u2028"}`, "\ue000a", "\U00010000", 1e-7)
	f.Add(`[1e20,0.1]`, "\xef\xbf\xbd", "\xef\xbf\xbe", 1e20)
	f.Fuzz(func(t *testing.T, text, a, b string, number float64) {
		v, _ := value.Parse([]byte(text))
		likeTheLibrary(t, v)
		likeTheLibrary(t, number)
		likeTheLibrary(t, plain{Zeta: a, Alpha: v, Object: map[string]any{a: number, b: v, a + b: nil, b + a: []any{b}}})
	})
}

func TestMarshalGivesWhatTheLibraryGives(t *testing.T) {
	r, refused := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		if !likeTheLibrary(t, someValue(r, 0)) {
			refused++
		}
	}
	if refused == 0 {
		t.Error("nothing was tried that is no value")
	}
}
