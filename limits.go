package pawl

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// Limit is how much of one limit is used.
type Limit struct {
	Name string
	// OfPolicy says that it is the store's, and counts the calls of every machine.
	OfPolicy bool
	Max      json.Number
	// Since is when its window began, or zero if amounts count for ever.
	Since time.Time
	// Totals has the fullest first. A limit with no `key` has just one, and otherwise a key that
	// has used nothing is left out.
	Totals []Total
}

// Total is what one key has used of a limit. Approved calls can take it past the limit's Max.
type Total struct {
	// Key is JSON, with each number as text. It is nil if the limit has none, or if the runs that
	// used the key are erased or too far back to search.
	Key  json.RawMessage
	Used json.Number
}

// Limits says how much of each of a machine's limits is used now, by all the runs of its scope, and
// then of the policy's. Unless key is nil, a limit that has keys gives only that total.
func (rt *Runtime) Limits(ctx context.Context, m *Machine, key any) (limits []Limit, err error) {
	var q runner.UsageQuery
	if q.Key, err = toValue(key, nil); err != nil {
		return nil, fmt.Errorf("the key: %w", err)
	}
	own, err := rt.runner.Usages(ctx, []*machine.Machine{m.m}, q)
	if err != nil {
		return nil, err
	}
	storeWide, err := rt.runner.PolicyUsages(ctx, q)
	if err != nil {
		return nil, err
	}
	for _, u := range append(own, storeWide...) {
		limit := Limit{Name: u.Limit.Name, OfPolicy: u.Machine == nil, Max: json.Number(core.DecimalText(u.Limit.Max)), Since: u.Since}
		for _, t := range u.Totals {
			limit.Totals = append(limit.Totals, Total{append(json.RawMessage(nil), t.Key...), json.Number(core.DecimalText(t.Used))})
		}
		limits = append(limits, limit)
	}
	return limits, nil
}

// AddOnceKeys takes a tool's `once` keys for work that was done before pawl, and gives how many
// were free. Each is a key, or the arguments of a call, as anything that encoding/json can write.
// Nothing frees them again, and requests for approval that want one are withdrawn.
func (rt *Runtime) AddOnceKeys(ctx context.Context, m *Machine, tool string, keys ...any) (added int, err error) {
	values := make([]any, len(keys))
	for i, key := range keys {
		if values[i], err = toValue(key, nil); err != nil {
			return 0, fmt.Errorf("key %d: %w", i+1, err)
		}
	}
	counts, err := rt.runner.AddKeys(ctx, m.m, tool, values)
	return counts.Added, err
}
