package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// maxHeldBytes bounds the records that wait for the rest of their sessions and traces.
const maxHeldBytes = MaxLineBytes

// gatherKey names a session or a trace.
type gatherKey struct{ session, trace string }

// piece is what one record adds to a session or a trace.
type piece struct {
	key gatherKey
	// id, if it has one, tells a record that was written twice.
	id    string
	start int64
	// input is what a model was given, and output what was then said.
	input, output []message
	tool          *toolRun
	// summary says that it covers a whole agent, and blind that a model's answer was not recorded.
	summary, blind bool
	// failedCall is the id of a call that a session says has failed.
	failedCall string
}

// toolRun is a trace's record of a tool at work. All but its name may be missing.
type toolRun struct {
	name             string
	id, args, result jsontext.Value
	failed           *bool
}

// gathering is a session or a trace that may not be whole yet.
type gathering struct {
	key    gatherKey
	line   Line
	pieces []piece
	ids    map[string]bool
	bytes  int
	// first and last are the gatherer's counts at its first and latest pieces.
	first, last int
	// start is the earliest of its pieces'.
	start int64
}

// gatherer collects the conversations that take many records each, in whatever order those come.
type gatherer struct {
	open         map[gatherKey]*gathering
	bytes, count int
	// evicted were given out to make room.
	evicted map[gatherKey]bool
}

func (g *gatherer) add(p piece, file string, number, bytes int) error {
	if g.open == nil {
		g.open, g.evicted = map[gatherKey]*gathering{}, map[gatherKey]bool{}
	}
	if g.evicted[p.key] {
		return fmt.Errorf("it is more than %d MiB from the rest of its trace or session; sort the file by trace", maxHeldBytes>>21)
	}
	g.count++
	c := g.open[p.key]
	if c == nil {
		c = &gathering{key: p.key, line: Line{File: file, Number: number}, ids: map[string]bool{}, first: g.count, start: p.start}
		g.open[p.key] = c
	}
	c.last, c.start = g.count, min(c.start, p.start)
	if c.line.Err != nil || p.id != "" && c.ids[p.id] {
		return nil
	}
	c.ids[p.id], c.pieces = true, append(c.pieces, p)
	c.bytes, g.bytes = c.bytes+bytes, g.bytes+bytes
	if c.bytes > maxHeldBytes {
		c.line.Err = fmt.Errorf("the trace or session is longer than the limit of %d MiB", maxHeldBytes>>20)
		c.pieces, c.bytes, g.bytes = nil, 0, g.bytes-c.bytes
	}
	return nil
}

// makeRoom gives out those that have been quiet for longest, if too much is held.
func (g *gatherer) makeRoom() []Line {
	if g.bytes <= maxHeldBytes {
		return nil
	}
	left := g.bytes
	for _, c := range slices.SortedFunc(maps.Values(g.open), func(a, b *gathering) int { return a.last - b.last }) {
		if left > maxHeldBytes/2 && c.last != g.count {
			g.evicted[c.key], left = true, left-c.bytes
		}
	}
	return g.release(func(c *gathering) bool { return g.evicted[c.key] })
}

// release gives out the chosen ones, in the order in which they began.
func (g *gatherer) release(chosen func(*gathering) bool) (lines []Line) {
	var whole []*gathering
	for key, c := range g.open {
		if chosen(c) {
			whole, g.bytes = append(whole, c), g.bytes-c.bytes
			delete(g.open, key)
		}
	}
	slices.SortFunc(whole, func(a, b *gathering) int { return cmp.Or(cmp.Compare(a.start, b.start), a.first-b.first) })
	for _, c := range whole {
		if c.line.Err == nil {
			c.line.Transcript, c.line.Err = c.transcript()
		}
		c.pieces, lines = nil, append(lines, c.line)
	}
	return lines
}

var errNoContent = errors.New("the trace does not record what the model said or what its tools were given; export it with the content of messages")

func (c *gathering) transcript() (*Transcript, error) {
	if c.key.trace == "" {
		return joinSession(c.pieces)
	}
	slices.SortStableFunc(c.pieces, func(a, b piece) int { return cmp.Compare(a.start, b.start) })
	return weave(c.pieces)
}
