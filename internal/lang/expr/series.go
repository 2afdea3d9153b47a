package expr

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// MemoryName is the name under which [Vars] may give a [*Memory].
const MemoryName = "@memory"

// Memory keeps what expressions have worked out about one run's lists that only grow. It makes
// them quicker, and changes neither a result nor what is charged for it. The zero Memory is empty.
type Memory struct {
	// Calls is the start of `calls` in which nothing will change, and Signals is `signals`.
	Calls   []any
	Signals map[string]any
	lists   map[string]*memo
}

// seriesOf gives `calls`, or with a name, that signal's payloads. A list other than the
// memory's own, such as a copy with some outcomes changed, is worked on afresh.
func (m *Memory) seriesOf(signal string, items []any) *series {
	if m == nil {
		return newSeries(items, 0, &memo{})
	}
	fixed := m.Calls
	if signal != "" {
		fixed, _ = m.Signals[signal].([]any)
	}
	if len(fixed) == 0 || len(items) < len(fixed) || &items[0] != &fixed[0] {
		return newSeries(items, 0, &memo{})
	} else if m.lists == nil {
		m.lists = map[string]*memo{}
	}
	if m.lists[signal] == nil {
		m.lists[signal] = &memo{}
	}
	return newSeries(items, len(fixed), m.lists[signal])
}

// series is a list whose first items are fixed: each later evaluation finds them there too.
// So whatever is worked out for each of those is worked out once.
type series struct {
	traits.Lister
	items []any
	fixed int
	memo  *memo
	// openText is the [textIndex] of the other items, once it is needed.
	openText *textIndex
}

func newSeries(items []any, fixed int, m *memo) *series {
	items = slices.Clip(items)
	return &series{Lister: types.NewList(adapter{}, items), items: items, fixed: fixed, memo: m}
}

// IsZeroValue implements [traits.Zeroer], as other lists do.
func (s *series) IsZeroValue() bool { return len(s.items) == 0 }

// memo is what has been made of the first items of a series.
type memo struct {
	// read counts those items. inexact says that one of them could not be dealt with.
	read    int
	inexact bool
	items   []any
	groups  map[string]*memo
	total   ref.Val
	text    textIndex
	// next has what has been made of items in turn, by what made it.
	next map[any]*memo
}

func (m *memo) by(maker any) *memo {
	if m.next[maker] == nil {
		if m.next == nil {
			m.next = map[any]*memo{}
		}
		m.next[maker] = &memo{}
	}
	return m.next[maker]
}

// with gives the memo's items, and then some that are not fixed. Those lie in its spare room.
func (m *memo) with(open []any) *series {
	all := append(m.items, open...) //nolint:gocritic // The next line keeps the room that this has made.
	m.items = all[:len(m.items)]
	return newSeries(all, len(m.items), m)
}

// derive gives the series of all that add appends for each item, and reports whether add never failed.
func (s *series) derive(maker any, add func(to []any, item any) ([]any, bool)) (_ *series, exact bool) {
	m := s.memo.by(maker)
	for ; m.read < s.fixed; m.read++ {
		m.items, exact = add(m.items, s.items[m.read])
		m.inexact = m.inexact || !exact
	}
	var open []any
	exact = !m.inexact
	for _, item := range s.items[s.fixed:] {
		var ok bool
		open, ok = add(open, item)
		exact = exact && ok
	}
	return m.with(open), exact
}

// group gives the items that have a key, or nil if some item has none.
func (s *series) group(maker any, keyOf func(item any) string, key string) *series {
	m := s.memo.by(maker)
	if m.groups == nil {
		m.groups = map[string]*memo{}
	}
	for ; m.read < s.fixed; m.read++ {
		own := keyOf(s.items[m.read])
		if m.groups[own] == nil {
			m.groups[own] = &memo{}
		}
		m.groups[own].items = append(m.groups[own].items, s.items[m.read])
	}
	if m.groups[noKey] != nil {
		return nil
	}
	var open []any
	for _, item := range s.items[s.fixed:] {
		switch keyOf(item) {
		case noKey:
			return nil
		case key:
			open = append(open, item)
		}
	}
	if m.groups[key] == nil {
		return newSeries(open, 0, &memo{})
	}
	return m.groups[key].with(open)
}

const noKey = ""

// keyOf gives a text that two values share just if they are equal, or else noKey.
func keyOf(v ref.Val) string {
	switch v := v.(type) {
	case types.String:
		return `"` + string(v)
	case types.Int:
		return strconv.FormatInt(int64(v), 10)
	case types.Bool:
		return strconv.FormatBool(bool(v))
	case types.Null:
		return "null"
	}
	return noKey
}

// sum adds the items up, or gives nil if that fails.
func (s *series) sum() ref.Val {
	add := func(total ref.Val, items []any) ref.Val {
		for _, item := range items {
			if number := (adapter{}).NativeToValue(item); total != nil && isNumber(number) && !types.IsError(total) {
				total = sum(total, number)
			} else {
				return nil
			}
		}
		return total
	}
	m := s.memo.by("sum")
	if m.read == 0 {
		m.total = sum()
	}
	m.total, m.read = add(m.total, s.items[m.read:s.fixed]), s.fixed
	if total := add(m.total, s.items[s.fixed:]); total != nil && !types.IsError(total) {
		return total
	}
	return nil
}

// textIndex has the text of some items in one piece, folded as an id is, so that one pass at the
// speed of memory finds the few that may mention something.
type textIndex struct {
	folded []byte
	// ends has where each item's text ends, and always the items that no search may pass over.
	ends, always []int
}

func (x *textIndex) add(items []any, doubtful func(ref.Val) bool) {
	for _, item := range items {
		v := adapter{}.NativeToValue(item)
		if doubtful(v) {
			x.always = append(x.always, len(x.ends))
		} else {
			walk(nil, v, func(_, part ref.Val) bool {
				s, _ := scalarText(part)
				x.folded = append(append(x.folded, strings.Map(foldID, s)...), ' ')
				return true
			})
		}
		x.ends = append(x.ends, len(x.folded))
	}
}

func (x *textIndex) find(token []byte) []int {
	found := slices.Clone(x.always)
	for from := 0; ; {
		at := bytes.Index(x.folded[from:], token)
		if at < 0 {
			slices.Sort(found)
			return found
		}
		item, _ := slices.BinarySearch(x.ends, from+at+1)
		found, from = append(found, item), x.ends[item]
	}
}

// mayMention gives the items whose text has a token in it, in any case and however it is grouped.
func (s *series) mayMention(token string, doubtful func(ref.Val) bool) ref.Val {
	folded := []byte(strings.Map(foldID, token))
	if len(folded) == 0 {
		return s
	}
	fixed := &s.memo.by("text").text
	fixed.add(s.items[len(fixed.ends):s.fixed], doubtful)
	if s.openText == nil {
		s.openText = &textIndex{}
		s.openText.add(s.items[s.fixed:], doubtful)
	}
	var items []any
	for _, i := range fixed.find(folded) {
		items = append(items, s.items[i])
	}
	for _, i := range s.openText.find(folded) {
		items = append(items, s.items[s.fixed+i])
	}
	return types.NewList(adapter{}, items)
}
