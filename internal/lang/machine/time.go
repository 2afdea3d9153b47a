package machine

import (
	"errors"
	"time"
)

// ParseTime reads a time, in now's zone unless it has one, or a length of time before now.
func ParseTime(s string, now time.Time) (time.Time, error) {
	if ago, ok := ParseDuration(s); ok {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, s, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("write a time, such as 2030-01-31, '2030-01-31 09:00' or 2030-01-31T09:00:00Z, or a length of time up to 3650d, such as 90m or 7d")
}
