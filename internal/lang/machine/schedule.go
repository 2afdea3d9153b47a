package machine

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/pawl/pawl/internal/data/zone"
)

// Schedule is a cron line, as the clocks of a time zone count it.
type Schedule struct {
	Cron   string
	Zone   *time.Location
	Missed Missed
	// wall matches what the zone's clocks show, written as a time in UTC. So the library
	// never meets a change of the clocks, at which it would skip a firing or repeat one.
	wall *cron.SpecSchedule
}

// Missed says which firings start a run late, after no server could start them on time.
type Missed string

// The choices.
const (
	StartLatest Missed = "latest"
	StartAll    Missed = "all"
	StartNone   Missed = "none"
)

const everyHour = 1<<24 - 1

// sampleTime stands for the present at load, where there is no clock.
var sampleTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// schedule reads a trigger that has `cron`. It gives nil after reporting a problem.
func (r reader) schedule(n *node) *Schedule {
	line := n.Get("cron")
	s := &Schedule{
		Cron:   strings.Join(strings.Fields(r.text(line, "cron")), " "),
		Missed: Missed(r.word(n.Get("missed"), "missed", string(StartLatest), string(StartLatest), string(StartAll), string(StartNone))),
	}
	var err error
	if s.Zone, err = zone.Load(r.text(n.Get("zone"), "a time zone")); err != nil {
		r.Addf(n.Get("zone").Pos, "%v", err)
		return nil
	}
	if strings.Contains(s.Cron, "=") { // The library would read the host's zones.
		r.Addf(line.Pos, "cron takes no TZ=; give the time zone under `zone`")
		return nil
	}
	parsed, err := cron.ParseStandard(s.Cron)
	if s.wall, _ = parsed.(*cron.SpecSchedule); s.wall == nil {
		cause := "@every has no fixed times"
		if err != nil {
			cause = err.Error()
		}
		r.Addf(line.Pos, `cron is a minute, an hour, a day of the month, a month and a day of the week from 0 to 6, as in "30 6 * * mon-fri": %s`, cause)
		return nil
	}
	s.wall.Location = time.UTC
	if s.Next(sampleTime).IsZero() {
		r.Addf(line.Pos, "no date matches %q, so it would never fire", s.Cron)
		return nil
	}
	return s
}

// String tells apart schedules that may fire at different times.
func (s *Schedule) String() string { return s.Cron + " in " + s.Zone.String() }

// Next gives the first firing after a time, or zero if there is none within five years.
func (s *Schedule) Next(after time.Time) time.Time {
	// Where the clocks go back, a later firing can show an earlier time of day.
	wall := after.UTC().Add(min(s.offset(after.Add(-day)), s.offset(after), s.offset(after.Add(day))))
	var repeated time.Time
	for {
		if wall = s.wall.Next(wall); wall.IsZero() {
			return repeated
		}
		for i, at := range s.firingsAt(wall) {
			switch {
			case !at.After(after):
			case i > 0:
				repeated = cmp.Or(repeated, at)
			case !repeated.IsZero() && repeated.Before(at):
				return repeated
			default:
				return at
			}
		}
	}
}

// NextText is [Schedule.Next] for people, as the zone's clocks show it.
func (s *Schedule) NextText(after time.Time) string {
	return s.Next(after).In(s.Zone).Format("2006-01-02 15:04 MST")
}

// firingsAt gives, in order, the firings for a time that the clocks show. A schedule for
// every hour goes by elapsed time. Any other fires once: at the first of two moments that
// show the time, or at the moment when the clocks jump over it.
func (s *Schedule) firingsAt(wall time.Time) []time.Time {
	before, after := s.offset(wall.Add(-day)), s.offset(wall.Add(day))
	var moments []time.Time
	for _, offset := range slices.Compact([]time.Duration{before, after}) {
		if at := wall.Add(-offset); s.offset(at) == offset {
			moments = append(moments, at)
		}
	}
	if s.wall.Hour&everyHour == everyHour {
		return moments
	} else if len(moments) > 0 {
		return moments[:1]
	}
	second := func(n int) time.Time { return wall.Add(time.Duration(n)*time.Second - after) }
	jump := sort.Search(int((after - before).Seconds()), func(n int) bool { return s.offset(second(n)) == after })
	return []time.Time{second(jump)}
}

func (s *Schedule) offset(at time.Time) time.Duration {
	_, seconds := at.In(s.Zone).Zone()
	return time.Duration(seconds) * time.Second
}
