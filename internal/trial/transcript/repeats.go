package transcript

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// repeats knows the lines of request logs by their digests. A line repeats an earlier one if
// its conversation begins with all of that line's, the response included.
type repeats struct {
	lines map[[16]byte]loggedLine
	// ahead has the Serial of a line for each earlier point of its conversation whose calls it was the
	// first to count. A log that has the newest first comes to the lines of those points later.
	ahead  map[[16]byte]int
	serial int
}

// loggedLine is a line's Serial, and how many of its calls had results.
type loggedLine struct{ serial, answered int }

// mark says which calls and results of a logged request are not new, and remembers the line.
func (r *repeats) mark(t *Transcript) {
	if !t.logged {
		return
	} else if r.lines == nil {
		r.lines, r.ahead = map[[16]byte]loggedLine{}, map[[16]byte]int{}
	}
	var (
		sum      = sha256.New()
		calls    []*Call
		marked   int
		previous loggedLine
		// passed has how many calls there were at the end of each of the assistant's turns.
		passed = map[[16]byte]int{}
	)
	digest := func() [16]byte { return [16]byte(sum.Sum(nil)) }
	match := func() {
		line, found := r.lines[digest()]
		if !found {
			return
		}
		for previous = line; marked < len(calls); marked++ {
			calls[marked].RepeatedFrom = line.serial
		}
	}
	for _, turn := range t.Turns {
		if turn.Text != "" {
			match()
			fmt.Fprintf(sum, "%s %d %s", turn.Speaker, len(strings.TrimSpace(turn.Text)), strings.TrimSpace(turn.Text))
		}
		for _, c := range turn.Calls {
			match()
			fmt.Fprintf(sum, "call %q %q %q", c.id, c.Tool, canonical(c.Args))
			calls = append(calls, c)
		}
		if turn.Speaker == Assistant {
			passed[digest()] = len(calls)
		}
	}
	if serial, counted := r.ahead[digest()]; counted {
		delete(r.ahead, digest())
		r.lines[digest()] = loggedLine{serial, len(calls)}
		match()
		clear(passed)
	}
	delete(passed, digest())
	if !t.replied { // A response is new even if another line had the same.
		match()
	}
	answered := 0
	for _, c := range calls {
		if c.Result != nil {
			c.Result.Repeated = answered < previous.answered
			answered++
		}
	}
	r.serial++
	for point, count := range passed {
		if count > marked {
			r.ahead[point] = r.serial
		}
	}
	t.Serial, r.lines[digest()] = r.serial, loggedLine{r.serial, answered}
}

// canonical spells arguments alike, however a client wrote them out again.
func canonical(args string) string {
	v := jsontext.Value(args)
	if v.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return args
	}
	return string(v)
}
