package machine

import (
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/data/zone"
)

// Window is the time for which an amount counts against a limit. The zero Window is for ever.
// Its methods take and give milliseconds since 1970.
type Window struct {
	// Length is a sliding window's.
	Length time.Duration
	// Unit is a calendar window's, "day" or "month", as the clocks of Zone count it.
	Unit string
	Zone *time.Location
}

var windowKeys = strings.Fields("day month")

func (r reader) window(n *node) Window {
	if n != nil && slices.Contains(windowKeys, value.Text(n.Scalar)) {
		r.Addf(n.Pos, "say whose %s it is, as in per: {%[1]s: UTC} or {%[1]s: Europe/Berlin}", n.Scalar)
		return Window{}
	} else if n == nil || n.Kind != document.Map {
		return Window{Length: r.duration(n, "per", 0, time.Millisecond).Truncate(time.Millisecond)}
	}
	if r.keys(n, "per", windowKeys); len(n.Fields) != 1 {
		r.Addf(n.Pos, "per is a length of time such as 1d, or one of {day: ZONE} and {month: ZONE}")
		return Window{}
	}
	unit := n.Fields[0]
	location, err := zone.Load(r.text(unit.Value, "a time zone"))
	if err != nil {
		r.Addf(unit.Value.Pos, "%v", err)
		return Window{}
	}
	return Window{Unit: unit.Key, Zone: location}
}

// ForEver reports whether amounts never stop counting.
func (w Window) ForEver() bool { return w == Window{} }

// Start gives the earliest time whose amounts still count at now.
func (w Window) Start(now int64) int64 {
	switch {
	case w.ForEver():
		return 0
	case w.Zone == nil:
		return now - w.Length.Milliseconds() + 1
	}
	return min(now, w.boundary(now, 0))
}

// End gives the time at which an amount stops counting, or zero for never.
func (w Window) End(at int64) int64 {
	switch {
	case w.ForEver():
		return 0
	case w.Zone == nil:
		return at + w.Length.Milliseconds()
	}
	return max(at+1, w.boundary(at, 1))
}

// boundary gives the first moment of the day or month that is some after the one at a time.
// It searches, because where clocks change at midnight, that hour is missing or comes twice.
func (w Window) boundary(at int64, after int) int64 {
	year, month, date := time.UnixMilli(at).In(w.Zone).Date()
	if w.Unit == "month" {
		month, date = month+time.Month(after), 1
	} else {
		date += after
	}
	const secondsInDay = 24 * 60 * 60
	midnight := time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix()
	earliest, latest := midnight-secondsInDay, midnight+secondsInDay
	for earliest < latest {
		middle := earliest + (latest-earliest)/2
		if _, offset := time.Unix(middle, 0).In(w.Zone).Zone(); middle+int64(offset) >= midnight {
			latest = middle
		} else {
			earliest = middle + 1
		}
	}
	return earliest * 1000
}

// String gives words that can follow an amount.
func (w Window) String() string {
	switch {
	case w.ForEver():
		return "in all"
	case w.Zone != nil:
		return "per " + w.Unit + " in " + w.Zone.String()
	}
	return "in any " + text.Length(w.Length)
}

// Covers reports whether the window has in it, at every moment, all that another has.
func (w Window) Covers(other Window) bool {
	// Daylight saving makes no day longer by more than this.
	const clockChange = 2 * time.Hour
	switch {
	case w.ForEver() || other.ForEver():
		return w.ForEver()
	case w.Zone != nil:
		return w.Zone == other.Zone && (w.Unit == other.Unit || w.Unit == "month")
	case other.Unit == "day":
		return w.Length >= day+clockChange
	case other.Unit == "month":
		return w.Length >= 31*day+clockChange
	}
	return w.Length >= other.Length
}
