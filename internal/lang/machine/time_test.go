package machine

import (
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	for s, want := range map[string]string{
		"90m":                  "2030-01-31 08:30:00",
		"7d12h":                "2030-01-23 22:00:00",
		"2030-01-02":           "2030-01-01 22:00:00",
		"2030-01-02 09:30":     "2030-01-02 07:30:00",
		"2030-01-02T09:30:05Z": "2030-01-02 09:30:05",
	} {
		if got, err := ParseTime(s, now); err != nil || got.UTC().Format(time.DateTime) != want {
			t.Errorf("%s gives %v and %v, want %s UTC", s, got, err, want)
		}
	}
	for _, s := range []string{"", "7", "-1h", "yesterday", "01/02/2030", "2030-02-30", "4000d"} {
		if got, err := ParseTime(s, now); err == nil {
			t.Errorf("%q gives %v", s, got)
		}
	}
}
