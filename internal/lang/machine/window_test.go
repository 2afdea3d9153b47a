package machine

import (
	"testing"
	"time"

	"github.com/pawl/pawl/internal/data/zone"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestCalendarWindowsFollowTheirZonesClocks(t *testing.T) {
	millis := func(text string) int64 { return must.Value(time.Parse(time.RFC3339, text)).UnixMilli() }
	for _, c := range []struct{ about, unit, zone, start, end string }{
		{"a day of 23 hours", "day", "Europe/Paris", "2026-03-29T00:00:00+01:00", "2026-03-30T00:00:00+02:00"},
		{"a day of 25 hours", "day", "Europe/Paris", "2026-10-25T00:00:00+02:00", "2026-10-26T00:00:00+01:00"},
		{"a day with no midnight", "day", "America/Havana", "2026-03-08T01:00:00-04:00", "2026-03-09T00:00:00-04:00"},
		{"a day with two midnights", "day", "America/Havana", "2026-11-01T00:00:00-04:00", "2026-11-02T00:00:00-05:00"},
		{"a day whose last hour comes twice", "day", "America/Santiago", "2026-04-04T00:00:00-03:00", "2026-04-05T00:00:00-04:00"},
		{"the day before one that was skipped", "day", "Pacific/Apia", "2011-12-29T00:00:00-10:00", "2011-12-31T00:00:00+14:00"},
		{"a leap February", "month", "Asia/Kathmandu", "2028-02-01T00:00:00+05:45", "2028-03-01T00:00:00+05:45"},
		{"a year's last month", "month", "UTC", "2026-12-01T00:00:00Z", "2027-01-01T00:00:00Z"},
	} {
		w, start, end := Window{Unit: c.unit, Zone: must.Value(zone.Load(c.zone))}, millis(c.start), millis(c.end)
		times := []int64{end - 1}
		for at := start; at < end; at += 30 * time.Minute.Milliseconds() {
			times = append(times, at)
		}
		for _, at := range times {
			if w.Start(at) != start || w.End(at) != end {
				t.Fatalf("%s: %v lies in %v to %v", c.about, time.UnixMilli(at).In(w.Zone), time.UnixMilli(w.Start(at)).In(w.Zone), time.UnixMilli(w.End(at)).In(w.Zone))
			}
		}
	}
}

func TestWindowsInWords(t *testing.T) {
	for length, want := range map[time.Duration]string{
		0: "in all", 7 * day: "in any 7d", time.Hour: "in any 1h", 90 * time.Minute: "in any 1h30m", 10 * time.Second: "in any 10s", 500 * time.Millisecond: "in any 500ms",
	} {
		if got := (Window{Length: length}).String(); got != want {
			t.Errorf("%v is %q, want %q", length, got, want)
		}
	}
}
