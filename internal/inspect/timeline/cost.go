package timeline

import (
	"fmt"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/model"
)

// usage describes what a reply used, and what that cost at the price of the latest request.
func (t *Teller) usage(u model.Usage) string {
	if u == (model.Usage{}) {
		return ""
	}
	words := fmt.Sprintf("%d tokens in, ", u.Input)
	if u.CacheRead > 0 || u.CacheWritten > 0 {
		words += fmt.Sprintf("of which %d from the cache and %d added to it, ", u.CacheRead, u.CacheWritten)
	}
	words += fmt.Sprintf("%d out", u.Output)
	if u.Estimated {
		words += ", estimated"
	}
	if t.price != nil {
		words += ", " + t.price.Cost(u).String()
	}
	return " (" + words + ")"
}

// cuts says what a request left out of its thread's results.
func (t *Teller) cuts(thread []model.Message, cuts []core.Cut) {
	dropped := 0
	for dropped < len(cuts) && cuts[dropped].Chars == 0 {
		dropped++
	}
	if dropped > 0 {
		last := thread[cuts[dropped-1].Message].Call
		t.say(Warn, "model", "no longer saw the oldest %s, up to that of %s (%s)", text.Count(dropped, "result"), t.text(last.Name), last.ID)
	}
	for _, cut := range cuts[dropped:] {
		m := thread[cut.Message]
		t.say(Warn, "model", "saw the result of %s (%s) cut to %d characters: %s", t.text(m.Call.Name), m.Call.ID, cut.Chars, t.value(m.Text))
	}
}
