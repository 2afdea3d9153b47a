package sim

import (
	"strconv"
	"time"
)

// dice make the random choices about one thing, such as a store call. They depend only on the
// seed, on the thing's name and on how often that name has come up. So most of a history stays
// the same when shrinking takes out a fault or a state.
type dice struct {
	name  string
	count int
	state uint64
}

// roll gives the dice for the next occurrence of a name.
func (w *world) roll(name string) *dice {
	w.rollCounts[name]++
	return newDice(w.Seed, name, w.rollCounts[name])
}

func newDice(seed uint64, name string, count int) *dice {
	d := &dice{name: name, count: count, state: seed}
	for i := range len(name) {
		d.state = (d.next() ^ uint64(name[i]))
	}
	d.state = d.next() ^ uint64(d.count)
	return d
}

// id names this occurrence. A saved scenario places its faults by these names.
func (d *dice) id() string { return d.name + " #" + strconv.Itoa(d.count) }

// next is SplitMix64, which costs nothing to seed.
func (d *dice) next() uint64 {
	d.state += 0x9e3779b97f4a7c15
	z := (d.state ^ d.state>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (d *dice) below(n int) int { return int(d.next() % uint64(n)) }

func (d *dice) percent(n int) bool { return d.below(100) < n }

// ms gives a time of between least and most milliseconds.
func (d *dice) ms(least, most int) time.Duration {
	return time.Duration(least*1000+d.below((most-least)*1000)) * time.Microsecond
}

func oneOf[T any](d *dice, choices ...T) T { return choices[d.below(len(choices))] }
