package machine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/manual"
	"github.com/pawl/pawl/internal/testing/must"
)

func withTrigger(trigger string) string {
	return "pawl: 1\nname: m\nstart: done\nstates: {done: {end: success}}\ntriggers:\n  t: " + trigger + "\n"
}

func scheduleOf(t *testing.T, line, zone string) *Schedule {
	return load(t, withTrigger(fmt.Sprintf("{cron: %q, zone: %s}", line, zone))).Triggers[0].Schedule
}

func TestFiringsWhereTheClocksChange(t *testing.T) {
	for _, c := range []struct{ what, cron, zone, after, want string }{
		{"a time that is skipped", "30 2 * * *", "Europe/Paris", "2027-03-27T00:00:00Z", "27 02:30+01, 28 03:00+02, 29 02:30+02"},
		{"several that are", "0,30 2,3 * * *", "Europe/Paris", "2027-03-28T00:00:00Z", "28 03:00+02, 28 03:30+02, 29 02:00+02"},
		{"a time that comes twice", "30 2 * * *", "Europe/Paris", "2027-10-30T12:00:00Z", "31 02:30+02, 01 02:30+01"},
		{"from between the two", "30 2 * * *", "Europe/Paris", "2027-10-31T01:10:00Z", "01 02:30+01"},
		{"every hour, forward", "30 * * * *", "America/New_York", "2027-03-14T06:00:00Z", "14 01:30-05, 14 03:30-04"},
		{"every hour, back", "*/30 * * * *", "America/New_York", "2027-11-07T04:59:00Z", "07 01:00-04, 07 01:30-04, 07 01:00-05, 07 01:30-05, 07 02:00-05"},
		{"no midnight", "@daily", "America/Santiago", "2027-09-04T12:00:00Z", "05 01:00-03, 06 00:00-03"},
		{"half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z", "03 02:30+11, 04 02:15+11"},
		{"a day that is skipped", "0 9 * * *", "Pacific/Apia", "2011-12-29T12:00:00Z", "29 09:00-10, 31 00:00+14, 31 09:00+14"},
		{"the end of a leap year", "0 12 * * mon-fri", "Europe/Paris", "2040-12-29T00:00:00Z", "31 12:00+01, 01 12:00+01"},
	} {
		s, at := scheduleOf(t, c.cron, c.zone), must.Value(time.Parse(time.RFC3339, c.after))
		var got []string
		for range strings.Split(c.want, ",") {
			at = s.Next(at)
			got = append(got, at.In(s.Zone).Format("02 15:04-07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: %s fires at %v, want %s", c.what, s, got, c.want)
		}
	}
}

func TestADailyScheduleFiresOnceOnEveryDayOfAYear(t *testing.T) {
	for _, zone := range []string{"UTC", "Europe/London", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca", "Antarctica/Troll"} {
		for _, line := range []string{"0 0 * * *", "30 1 * * *", "15 2 * * *", "0 3 * * *", "59 23 * * *"} {
			s := scheduleOf(t, line, zone)
			at := time.Date(2027, 1, 1, 0, 0, -1, 0, s.Zone)
			for n := range 365 {
				at = s.Next(at)
				if got, want := s.Firing(at).fields["date"], time.Date(2027, 1, 1+n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly); got != want {
					t.Fatalf("%s fires on %s, want %s", s, got, want)
				}
			}
		}
	}
}

func TestMistakesInTriggers(t *testing.T) {
	const hook = "webhook: {secret: {env: S}}"
	for trigger, want := range map[string]string{
		"{}":                                                "exactly one of cron and webhook",
		"{cron: '@daily', " + hook + "}":                    "exactly one of cron and webhook",
		"{cron: 0 0 * *}":                                   "expected exactly 5 fields",
		"{cron: 61 * * * *}":                                "above maximum",
		"{cron: 0 0 30 2 *}":                                "never fire",
		"{cron: '@every 5m'}":                               "no fixed times",
		"{cron: TZ=Asia/Tokyo}":                             "under `zone`",
		"{cron: '@daily', zone: Local}":                     "depends on the host",
		"{cron: '@daily', missed: skip}":                    "missed can't be",
		"{cron: '@daily', input: {a: event.body}}":          `no field "body"`,
		"{cron: '@daily', input: {a: now}}":                 "now",
		"{cron: '@daily', id: \"'nightly'\"}":               "only the first event",
		"{webhook: {secret: whsec_abc}}":                    "stays out of the file",
		"{webhook: {}}":                                     "secret",
		"{webhook: {secret: {env: S}, prefix: v1=}}":        "name it under `header`",
		"{webhook: {secret: {env: S}, header: a b}}":        "name of a header",
		"{" + hook + ", zone: UTC}":                         "for a trigger with cron",
		"{" + hook + ", id: event.headers.delivery}":        `no field "headers"`,
		"{" + hook + ", id: [event.id]}":                    "expected an expression",
		"{cron: '@daily'}\n  a/b: {cron: '@daily'}":         "a trigger's name",
		"{cron: '@daily'}\ninput: {required: [day]}":        `requires "day"`,
		"{" + hook + ", input: {}}\ninput: {required: [a]}": `requires "a"`,
	} {
		if got := problems(t, withTrigger(trigger)).Error(); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", trigger, got, want)
		}
	}
}

func TestTheReferencesTriggersMakeTheirRuns(t *testing.T) {
	m := load(t, "pawl: 1\nname: m\nstart: done\nstates: {done: {end: success}}\n"+manual.Read(t, "docs/reference/triggers.md").First("yaml"))
	describe := func(name string, e Event) string {
		run, err := m.Trigger(name).RunFor(e)
		if run == nil {
			return fmt.Sprint(err)
		}
		return run.ID + " " + run.Subject + " " + string(value.Canonical(run.Input))
	}
	delivery := func(body string) Event { return Delivery("msg_1", must.Value(value.Parse([]byte(body)))) }
	expect(t,
		describe("nightly", m.Trigger("nightly").Schedule.Firing(time.Date(2027, 1, 4, 23, 30, 0, 0, time.UTC))), `close-2027-01-05  {"day":"2027-01-05"}`,
		describe("invoice", delivery(`{"type": "invoice.received", "data": {"vendor": 7, "cents": 9007199254740993}}`)), ` 7 {"cents":9007199254740993,"vendor":7}`,
		describe("invoice", delivery(`{"type": "ping"}`)), "<nil>",
		describe("invoice", delivery(`{"type": "invoice.received", "data": {"vendor": null}}`)), "the trigger's subject must be a whole number, or text that is not empty",
		describe("push", delivery(`[1]`)), "  [1]",
		strings.Contains(strings.Join(m.SecretVariables(), " "), "GITHUB_WEBHOOK_SECRET"), true)
}
