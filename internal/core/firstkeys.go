package core

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/data/value"
)

// The first semantics wrote a `once` key as it came, and computed its fractions in binary. A
// store holds only a key's digest, so this file gives the forms under which to look for one.

// maxRespelt is the most parts of a key for which [OnceKey.Spellings] tries every mixture.
const maxRespelt = 6

// Spellings lists the forms in which a store may hold the key, the plain one first. The
// first semantics stored a key as it was written, with each part as a number or as text.
func (k OnceKey) Spellings() []OnceKey {
	all := []OnceKey{k.Plain()}
	add := func(key string) {
		if other := (OnceKey{Tool: k.Tool, Key: key}); !slices.Contains(all, other) {
			all = append(all, other)
		}
	}
	plain, err := value.Parse([]byte(all[0].Key))
	if err != nil || k.Family != "" {
		return all
	}
	add(k.Key)
	parts := 0
	add(string(value.Canonical(respell(plain, func() bool { parts++; return true }))))
	for mixture := 1; parts <= maxRespelt && mixture < 1<<parts-1; mixture++ {
		bits := mixture << 1
		add(string(value.Canonical(respell(plain, func() bool { bits >>= 1; return bits&1 == 1 }))))
	}
	return all
}

// respell turns text that spells a number or a boolean back into one, wherever pick says so.
func respell(v any, pick func() bool) any {
	switch v := v.(type) {
	case string:
		parsed, err := value.Parse([]byte(v))
		if kind := value.TypeName(parsed); err == nil && (kind == "integer" || kind == "number" || kind == "boolean") && value.Text(parsed) == v && pick() {
			return parsed
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = respell(item, pick)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			object[key] = respell(v[key], pick)
		}
		return object
	}
	return v
}

var fraction = regexp.MustCompile(`\d+\.\d+`)

// Rounded gives the plain key without the error of binary arithmetic, so that
// 3.3000000000000003 is 3.3, in a text too. Fractions of up to 12 digits stay as they are.
func (k OnceKey) Rounded() OnceKey {
	k = k.Plain()
	if k.Family != "" {
		return k
	}
	k.Key = fraction.ReplaceAllStringFunc(k.Key, func(number string) string {
		f, err := strconv.ParseFloat(number, 64)
		if err != nil || f == toDigits(f, 12) {
			return number
		}
		// A subtraction leaves fewer digits that are right. A run of zeros or nines follows them.
		for digits := 12; digits > 0; digits-- {
			if short := toDigits(f, digits); short == toDigits(f, digits+3) && math.Abs(short-f) < 0.001 {
				return strconv.FormatFloat(short, 'f', -1, 64)
			}
		}
		return strconv.FormatFloat(toDigits(f, 12), 'f', -1, 64)
	})
	return k
}

func toDigits(f float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'e', digits-1, 64), 64)
	return rounded
}

// HeldKeys lists the keys that the run's calls hold.
func (r *Run) HeldKeys() []OnceKey { return slices.Collect(maps.Keys(r.keys)) }

// OnceKeys gives, by call, the plain `once` key of each that has one.
func (r *Run) OnceKeys() map[string]OnceKey {
	keys := map[string]OnceKey{}
	for id, c := range r.ledger.byID {
		if c.onceKey != nil {
			keys[id] = c.onceKey.Plain()
		}
	}
	return keys
}
