package trust

import (
	"math"
	"net/url"
	"strings"
)

const (
	// maxProbes bounds the places at which one value is compared in one source. A value that is
	// not found by then is not trusted.
	maxProbes = 2000
	// never is later than every arrival.
	never = math.MaxInt
)

// passage is one trusted text.
type passage struct {
	text string
	// arrival is its place in the log.
	arrival int
	words   []span
	// echo, unless nil, has the arguments of the call that gave it, which it may only repeat.
	echo *writings
}

type place struct{ passage, word int32 }

// source holds the trusted text of one signal, one tool or the input.
type source struct {
	name string
	// stored says that it is a tool, whose results may hold what the run itself wrote.
	stored   bool
	passages []passage
	// first has the first passage with each text. places has where each word is, in the
	// passages before indexed.
	first   map[string]int32
	places  map[string][]place
	indexed int
}

func (s *source) add(p passage) {
	first, known := s.first[p.text]
	if known && s.passages[first].echo == nil {
		return
	} else if !known || p.echo == nil {
		s.first[p.text] = int32(len(s.passages))
	}
	s.passages = append(s.passages, p)
}

func (s *source) catchUp() {
	for ; s.indexed < len(s.passages); s.indexed++ {
		p := &s.passages[s.indexed]
		p.words = split(p.text)
		for i, word := range p.words {
			key, _ := keyOf(word.of(p.text))
			s.places[key] = append(s.places[key], place{int32(s.indexed), int32(i)})
		}
	}
}

// sought is a value to look for.
type sought struct {
	text  string
	words []span
	keys  []string
	// byKey says that any word with its one key will do.
	byKey bool
}

// seek prepares a value. anySpelling is for a number, and for a word or a link in prose.
func seek(text string, anySpelling bool) sought {
	v := sought{text: text}
	if strings.ContainsFunc(text, alphanumeric) {
		v.words = split(text)
	}
	for _, word := range v.words {
		key, named := keyOf(word.of(text))
		v.keys, v.byKey = append(v.keys, key), (named || anySpelling) && word.of(text) == text
	}
	return v
}

// find gives a passage that has the value and that counts, or nil.
func (s *source) find(v sought, counts func(*passage) bool) *passage {
	if len(v.words) == 0 {
		return nil
	}
	s.catchUp()
	rarest := 0
	for i, key := range v.keys {
		if len(s.places[key]) < len(s.places[v.keys[rarest]]) {
			rarest = i
		}
	}
	places := s.places[v.keys[rarest]]
	for _, at := range places[:min(len(places), maxProbes)] {
		if p := &s.passages[at.passage]; p.holds(v, int(at.word)-rarest) && counts(p) {
			return p
		}
	}
	if whole, ok := s.first[v.text]; ok && counts(&s.passages[whole]) {
		return &s.passages[whole]
	}
	return nil
}

// holds reports whether the value's words are the passage's, from one on.
func (p *passage) holds(v sought, first int) bool {
	last := first + len(v.words) - 1
	if first < 0 || last >= len(p.words) {
		return false
	} else if v.byKey {
		return !strings.HasPrefix(lower(v.text), "http://") || !strings.HasPrefix(lower(p.words[first].of(p.text)), "https://")
	}
	start := p.words[first].start - v.words[0].start
	return start >= 0 && strings.HasPrefix(p.text[start:], v.text) && p.words[last].end == start+v.words[len(v.words)-1].end
}

// pieceBytes is the length of the pieces by which written text is known.
const pieceBytes = 8

// A written text of at least so many bytes, and at most so many runs, is looked for within longer values.
const leastWholeBytes, maxWholeRuns = 6, 16

// writings knows what a tainted run has put into calls. A tool may give that back in another
// case or with other punctuation, so only letters and digits are compared, and it errs towards
// saying that a value was written.
type writings struct {
	texts []writing
	// since has the arrival that first had each piece, among the texts before indexed.
	since map[string]int
	// wholes has likewise the texts themselves, but for the shortest.
	wholes  map[string]int
	indexed int
}

type writing struct {
	text    string
	arrival int
}

func (w *writings) add(texts []string, arrival int) {
	for _, text := range texts {
		w.texts = append(w.texts, writing{text, arrival})
	}
}

func (w *writings) catchUp() {
	if w.since == nil {
		w.since, w.wholes = map[string]int{}, map[string]int{}
	}
	for ; w.indexed < len(w.texts); w.indexed++ {
		next := w.texts[w.indexed]
		w.index(next.text, next.arrival)
		if decoded, err := url.PathUnescape(next.text); err == nil && decoded != next.text {
			w.index(decoded, next.arrival)
		}
	}
}

// index notes every piece of a text, and each shorter stretch that is made of whole runs.
func (w *writings) index(text string, arrival int) {
	note := func(piece string) {
		if _, known := w.since[piece]; !known {
			w.since[piece] = arrival
		}
	}
	runs := runsOf(text)
	joined := strings.Join(runs, "")
	if _, known := w.wholes[joined]; !known && len(joined) >= leastWholeBytes && len(runs) <= maxWholeRuns {
		w.wholes[joined] = arrival
	}
	for at := 0; at+pieceBytes <= len(joined); at++ {
		note(joined[at : at+pieceBytes])
	}
	start := 0
	for i, run := range runs {
		end := start
		for _, next := range runs[i:] {
			if end += len(next); end-start >= pieceBytes {
				break
			}
			note(joined[start:end])
		}
		start += len(run)
	}
}

// when gives the arrival by which a value had been written, whole or in parts, or else [never].
func (w *writings) when(text string) int {
	if w == nil || len(w.texts) == 0 {
		return never
	}
	w.catchUp()
	if match := link().FindStringSubmatch(text); match != nil { // A scheme does not make it another link.
		text = strings.TrimPrefix(text[len(match[1]):], "www.")
	}
	runs := runsOf(text)
	inParts := 0
	for _, run := range runs {
		inParts = max(inParts, w.whenWhole(run))
	}
	return min(inParts, w.whenWhole(strings.Join(runs, "")))
}

// whenWithin gives the arrival by which some text had been written that a value holds whole, or
// else [never]. A store may give back what it was sent with a folder, a host or a domain added.
func (w *writings) whenWithin(text string) int {
	w.catchUp()
	first, runs := never, runsOf(text)
	for from := 0; from < len(runs) && len(w.wholes) > 0; from++ {
		for to := from + 1; to <= min(len(runs), from+maxWholeRuns); to++ {
			if since, known := w.wholes[strings.Join(runs[from:to], "")]; known {
				first = min(first, since)
			}
		}
	}
	return first
}

func (w *writings) whenWhole(joined string) (latest int) {
	for at := 0; at == 0 || at+pieceBytes <= len(joined); at++ {
		since, known := w.since[joined[at:min(at+pieceBytes, len(joined))]]
		if !known {
			return never
		}
		latest = max(latest, since)
	}
	return latest
}

// runsOf gives the stretches of letters and digits in a text, in one spelling. A number is read
// without the zeros that end its fraction.
func runsOf(text string) []string {
	if number().MatchString(text) {
		text, _ = keyOf(text)
	}
	return strings.FieldsFunc(strings.ToLower(plainForm(text)), func(r rune) bool { return !alphanumeric(r) })
}
