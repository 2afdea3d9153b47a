package machine

import (
	"strings"
	"time"
)

// Breaker keeps a tool from being called for a while, once it has failed so many
// times in a row.
type Breaker struct {
	Failures int64
	Cooldown time.Duration
}

var breakerKeys = strings.Fields("failures cooldown")

func (l *loader) breaker(n *node) *Breaker {
	if !l.keys(n, "breaker", breakerKeys) {
		return nil
	}
	return &Breaker{
		Failures: l.count(n.Get("failures"), "failures", 5, 1, maxCount),
		Cooldown: l.duration(n.Get("cooldown"), "cooldown", 30*time.Second, time.Millisecond),
	}
}
