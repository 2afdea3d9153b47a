package core

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A model may be sent less of a result than the run holds. The ask event lists each such cut,
// and a cut lasts, so that later requests begin as that one did and a provider's cache holds.
// Applying a cut writes these notes, so their words can never change.
const (
	droppedNote = "[This result was dropped, to keep the conversation short.]"
	clippedNote = "\n[This result has %d characters. Its middle is left out.]\n"
)

// Cut shortens one result in a thread.
type Cut struct {
	// Message is its place in the thread, from 0.
	Message int `json:"message"`
	// Chars is the length of its start and its end, with the note between them. With
	// none, the result is dropped.
	Chars int64 `json:"chars,omitzero"`
}

// heldResult is a result that a thread has not dropped.
type heldResult struct {
	message int
	whole   string
	// chars is how much the model is sent of it.
	chars int64
}

// planCuts gives the cuts that a request of this size needs, and its size after them:
//
//  1. A result past max_result_chars keeps its start and end.
//  2. If the request is past max_input_chars, the oldest results go until it is half of that.
//     Freeing so much at once leaves the start of the thread alone for many turns.
//  3. The results of the latest reply never go. If need be, they share what room is left.
func (t *thread) planCuts(q *machine.Question, size int64) (cuts []Cut, _ int64) {
	if size <= q.MaxInputChars && !slices.ContainsFunc(t.results, func(r heldResult) bool { return r.chars > q.MaxResultChars }) {
		return nil, size
	}
	kept := make([]int64, len(t.results))
	clip := func(from int, chars int64) {
		for i := from; i < len(kept); i++ {
			size -= max(kept[i]-chars, 0)
			kept[i] = min(kept[i], chars)
		}
	}
	for i, r := range t.results {
		kept[i] = r.chars
	}
	clip(0, q.MaxResultChars)

	dropped := 0
	if size > q.MaxInputChars {
		for ; dropped < len(kept) && t.results[dropped].message < t.lastReply && size > q.MaxInputChars/2; dropped++ {
			size -= kept[dropped] - int64(len(droppedNote))
			cuts = append(cuts, Cut{Message: t.results[dropped].message})
		}
	}
	if size > q.MaxInputChars {
		clip(dropped, max(evenLength(kept[dropped:], size-q.MaxInputChars), machine.LeastResultChars))
	}
	for i := dropped; i < len(kept); i++ {
		if kept[i] < t.results[i].chars {
			cuts = append(cuts, Cut{Message: t.results[i].message, Chars: kept[i]})
		}
	}
	return cuts, size
}

// evenLength is the greatest length at which cutting off all longer texts saves so much.
func evenLength(lengths []int64, excess int64) int64 {
	room := -excess
	for _, n := range lengths {
		room += n
	}
	for i, n := range slices.Sorted(slices.Values(lengths)) {
		if share := room / int64(len(lengths)-i); n > share {
			return share
		}
		room -= n
	}
	return 0
}

// hold notes a result that is about to join the thread, unless dropping it would save nothing.
func (t *thread) hold(m model.Message, chars int64) {
	if m.Role == model.Observer && chars > int64(len(droppedNote)) {
		t.results = append(t.results, heldResult{len(t.messages), m.Text, chars})
	}
}

func (t *thread) applyCuts(cuts []Cut) error {
	if len(cuts) == 0 {
		return nil
	}
	t.messages = slices.Clone(t.messages) // Earlier requests share the old ones.
	for _, cut := range cuts {
		i, found := slices.BinarySearchFunc(t.results, cut.Message, func(r heldResult, message int) int { return r.message - message })
		if !found || cut.Chars >= t.results[i].chars || cut.Chars != 0 && cut.Chars < machine.LeastResultChars {
			return fmt.Errorf("the thread has no result at %d to cut to %d characters", cut.Message, cut.Chars)
		}
		r, m := &t.results[i], &t.messages[cut.Message]
		m.Text = droppedNote
		if cut.Chars > 0 {
			m.Text = startAndEnd(r.whole, cut.Chars)
		}
		t.chars -= r.chars - int64(utf8.RuneCountInString(m.Text))
		r.chars = cut.Chars
	}
	t.results = slices.DeleteFunc(t.results, func(r heldResult) bool { return r.chars == 0 })
	return nil
}

// startAndEnd gives so many characters for a longer text, its note included.
func startAndEnd(text string, chars int64) string {
	note := fmt.Sprintf(clippedNote, utf8.RuneCountInString(text))
	start, end := 0, len(text)
	for n := range chars - int64(len(note)) {
		if n%2 == 0 {
			_, width := utf8.DecodeRuneInString(text[start:])
			start += width
		} else {
			_, width := utf8.DecodeLastRuneInString(text[:end])
			end -= width
		}
	}
	return text[:start] + note + text[end:]
}
