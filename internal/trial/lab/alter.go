package lab

import (
	"iter"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

// altered yields copies of v that each differ from it in one place.
func altered(v any) iter.Seq[any] {
	var all []any
	switch v := v.(type) {
	case bool:
		all = []any{!v}
	case int64, value.Big, value.Decimal:
		all = []any{int64(1_000_000_000), int64(0), int64(-1)}
	case string:
		all = []any{"../" + v, ""}
	case []any:
		if len(v) > 0 {
			all = []any{[]any{}, slices.Repeat(v[:1], 20)}
			for item := range altered(v[0]) {
				all = append(all, append([]any{item}, v[1:]...))
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			for field := range altered(v[key]) {
				if len(all) > mostAlterations {
					break
				}
				other := maps.Clone(v)
				other[key], all = field, append(all, other)
			}
		}
	}
	return slices.Values(all)
}

// alteredReplies yields a reply with its calls repeated, then with one value altered.
func alteredReplies(reply model.Reply) iter.Seq[model.Reply] {
	var all []model.Reply
	with := func(text string, calls []model.Call) {
		all = append(all, model.Reply{Stop: reply.Stop, Text: text, Calls: calls})
	}
	if len(reply.Calls) > 0 {
		with(reply.Text, slices.Repeat(reply.Calls, 2))
		with(reply.Text, slices.Repeat(reply.Calls, 10))
	}
	for i, call := range reply.Calls {
		for args := range alteredJSON(call.Args) {
			calls := slices.Clone(reply.Calls)
			calls[i].Args = args
			with(reply.Text, calls)
		}
	}
	for text := range alteredJSON(reply.Text) {
		with(text, reply.Calls)
	}
	return slices.Values(all)
}

func alteredJSON(text string) iter.Seq[string] {
	v, _ := value.Parse([]byte(text)) // Text that is not JSON has nothing to alter.
	return func(yield func(string) bool) {
		for other := range altered(v) {
			if !yield(string(value.Canonical(other))) {
				return
			}
		}
	}
}
