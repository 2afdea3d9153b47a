package report

import (
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/runner"
)

// Limits is how much of some limits is used.
type Limits struct {
	Limits []Limit `json:"limits"`
}

// Limit is one limit, as one machine defines it.
type Limit struct {
	Name    string       `json:"name"`
	Machine string       `json:"machine,omitzero" doc:"Absent if the limit is the whole store's."`
	Scope   string       `json:"scope,omitzero"`
	Tools   []string     `json:"tools"`
	Max     any          `json:"max" doc:"A number."`
	Per     string       `json:"per" doc:"Its window, in words."`
	Since   time.Time    `json:"since,omitzero" doc:"When the window began. Absent if amounts count for ever."`
	Else    string       `json:"else" enum:"deny,approve,wait"`
	Observe bool         `json:"observe,omitzero"`
	Totals  []LimitTotal `json:"totals" doc:"The fullest first. A key that has used nothing is left out."`
	More    int          `json:"more,omitzero" doc:"How many further totals there are."`
}

// LimitTotal is what one key has used of a limit.
type LimitTotal struct {
	Key     any  `json:"key,omitzero" doc:"With each number as text. Absent if the limit has none, or if it is unnamed."`
	Unnamed bool `json:"unnamed,omitzero" doc:"The runs that used this key are erased, or too far back to search."`
	Used    any  `json:"used" doc:"A number. Approved calls can take it past max."`
	Left    any  `json:"left" doc:"A number."`
}

// KeyText is the key for people.
func (t LimitTotal) KeyText() string {
	switch {
	case t.Unnamed:
		return "(erased, or not found)"
	case t.Key == nil:
		return "-"
	}
	return value.Text(t.Key)
}

// OfUsages describes the usage of limits.
func OfUsages(usages []runner.Usage) Limits {
	out := Limits{Limits: []Limit{}}
	for _, u := range usages {
		l := u.Limit
		limit := Limit{
			Name: l.Name, Tools: l.Tools, Max: number(l.Max), Per: l.Per.String(), Since: u.Since, Else: l.Else(), Observe: l.Observe,
			Totals: []LimitTotal{}, More: u.More,
		}
		if u.Machine != nil {
			limit.Machine, limit.Scope = u.Machine.Name, u.Machine.Scope
		}
		for _, t := range u.Totals {
			key, _ := value.Parse([]byte(t.Key)) // An empty one gives nil.
			left := new(apd.Decimal)
			if t.Used.Cmp(l.Max) < 0 {
				_, _ = apd.BaseContext.Sub(left, l.Max, t.Used) // It is exact, and within range.
			}
			limit.Totals = append(limit.Totals, LimitTotal{Key: key, Unnamed: l.Key != nil && t.Key == "", Used: number(t.Used), Left: number(left)})
		}
		out.Limits = append(out.Limits, limit)
	}
	return out
}

// number is written as a JSON number, with every digit.
func number(d *apd.Decimal) any { return value.Decimal(core.DecimalText(d)) }
