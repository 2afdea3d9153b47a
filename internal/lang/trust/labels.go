package trust

import (
	"slices"
	"strings"
)

// Kind says what arrived.
type Kind uint8

// The kinds of arrival.
const (
	Input   Kind = iota // Value; a child's has a Handover
	Signal              // Name, Value
	Started             // Name, Call, Args, Chosen: a write, or any call that an outside agent performs
	Result              // Name, Call, Args, Chosen, Value; a child's has a Handover
	Failure             // Name, Call, Value: what a tool said of a call that did not succeed
	Typed               // Name, Value: what a person put into a call that they approved
	Unseen              // Name says what the run was given that pawl can't read
)

// Arrival is one thing that a run was given, or a call that it made. It shares memory with the run.
type Arrival struct {
	Kind Kind
	// Write and External are as the call's tool says. Partial says that the run was given more than Value.
	Write, External, Partial bool
	// Opaque says of a start that the call writes more than its Args say, and of a result that
	// the tool may have read what another run of the family was writing.
	Opaque bool
	// Chosen is how long the log was when the call's arguments were chosen.
	Chosen     int
	Name, Call string
	Args       map[string]any
	Value      any
	Handover   *Handover
}

// Log is a run's arrivals in order. It is only ever appended to.
type Log []Arrival

// Handover is what a run knows of a value that it gives to its child or its parent.
type Handover struct {
	// Tainted says that the giver was tainted. Only the texts in Trusted then came from a trusted place.
	Tainted bool     `json:"tainted,omitzero"`
	Trusted []string `json:"trusted,omitzero"`
	// Written is what the giver has put into writes while tainted. Opaque says that there may be more.
	Written []string `json:"written,omitzero"`
	Opaque  bool     `json:"opaque,omitzero"`
	// Private says that an ancestor hides a field of its input, so that no passage is quoted.
	Private bool `json:"private,omitzero"`
}

const (
	// maxHandoverBytes bounds each list of a [Handover], which a record holds.
	maxHandoverBytes = 64 << 10
	// maxWrittenBytes bounds the written text that is indexed. Past it, no further result is trusted.
	maxWrittenBytes = 8 << 20
)

// Labels is a log as some declarations see it. It is not safe for use by several goroutines.
type Labels struct {
	declared *Declared
	log      Log
	// tainted says how the run stood after each arrival. cause is the first that tainted it for good.
	tainted []bool
	cause   int
	// unreported has the calls whose results an outside agent may have read before pawl did.
	unreported map[string]bool

	sources      []*source
	written      writings
	writtenBytes int
	// opaque is the first arrival at which something was written that written lacks.
	opaque int
}

// New gives the labels of an empty log.
func New(declared *Declared) *Labels {
	return &Labels{declared: declared, cause: never, opaque: never, unreported: map[string]bool{}}
}

// Follow takes in what a log has gained since it was last given.
func (l *Labels) Follow(log Log) *Labels {
	l.log = log
	for at := len(l.tainted); at < len(log); at++ {
		if l.take(at, &log[at]) {
			l.cause = min(l.cause, at)
		}
		l.tainted = append(l.tainted, l.cause != never || len(l.unreported) > 0)
	}
	return l
}

// Tainted reports whether the run had been given untrusted text when its log had a length.
func (l *Labels) Tainted(length int) bool { return length > 0 && l.tainted[length-1] }

// take reports whether an arrival has untrusted text.
func (l *Labels) take(at int, a *Arrival) (taints bool) {
	switch a.Kind {
	case Input:
		// What an untainted parent gives has no untrusted text, whatever the child declares.
		rest := l.vouch(at, a, InputName, l.declared.Input)
		if a.Handover != nil {
			return l.inherit(at, a.Handover)
		}
		return rest && !a.Partial && !empty(a.Value)
	case Signal:
		if slices.Contains(l.declared.Signals, a.Name) {
			return l.vouch(at, a, a.Name, Fields{Whole})
		}
		return !empty(a.Value)
	case Typed:
		return l.vouch(at, a, "", Fields{Whole})
	case Started:
		if a.External && !l.declared.Tools[a.Name].Covers(Whole) {
			l.unreported[a.Call] = true
		}
		if a.Write && l.Tainted(a.Chosen) {
			l.write(at, texts(a.Args, nil), a.Opaque)
		}
		return false
	case Result:
		delete(l.unreported, a.Call)
		fields := l.declared.Tools[a.Name]
		if a.Handover != nil {
			rest := l.vouch(at, a, a.Name, fields)
			return l.inherit(at, a.Handover) || rest
		}
		return a.Opaque || l.opaque < at || l.vouch(at, a, a.Name, fields) || a.Partial && !fields.Covers(Whole)
	case Failure:
		if a.Handover != nil { // Its parent is told of a child's failure in pawl's own words.
			return l.inherit(at, a.Handover)
		}
	case Unseen:
	}
	return true
}

// vouch files the trusted parts of what arrived, and reports whether there are others.
func (l *Labels) vouch(at int, a *Arrival, name string, fields Fields) (rest bool) {
	parts, rest := fields.pick(a.Value)
	if len(parts) == 0 {
		return rest
	}
	var echo *writings
	if a.Kind == Result && a.Handover == nil && len(a.Args) > 0 && l.Tainted(a.Chosen) {
		echo = &writings{}
		echo.add(texts(a.Args, nil), 0)
	}
	s := l.sourceOf(name, a.Kind == Result)
	all := texts(parts, nil)
	if h := a.Handover; h != nil && h.Tainted {
		all = among(h.Trusted, withLinks(all))
	}
	for _, text := range all {
		s.add(passage{text: text, arrival: at, echo: echo})
	}
	return rest
}

func (l *Labels) sourceOf(name string, stored bool) *source {
	i := slices.IndexFunc(l.sources, func(s *source) bool { return s.name == name && s.stored == stored })
	if i < 0 {
		i, l.sources = len(l.sources), append(l.sources, &source{name: name, stored: stored, first: map[string]int32{}, places: map[string][]place{}})
	}
	return l.sources[i]
}

// among keeps the texts that are in a set.
func among(set, texts []string) []string {
	set = slices.Sorted(slices.Values(set))
	return slices.DeleteFunc(texts, func(text string) bool {
		_, found := slices.BinarySearch(set, text)
		return !found
	})
}

func withLinks(texts []string) []string {
	return append(texts, linksIn(strings.Join(texts, " "))...)
}

// inherit takes in what another run of the family has written, and reports whether that run was tainted.
func (l *Labels) inherit(at int, h *Handover) bool {
	l.write(at, h.Written, h.Opaque)
	return h.Tainted
}

func (l *Labels) write(at int, texts []string, opaque bool) {
	for _, text := range texts {
		l.writtenBytes += len(text)
	}
	if opaque || l.writtenBytes > maxWrittenBytes {
		l.opaque = min(l.opaque, at)
	} else {
		l.written.add(texts, at)
	}
}

// find gives a trusted passage that has a value, among the arrivals before a length of the log.
// from, unless empty, names the sources that count. A person's own typing always does.
func (l *Labels) find(v sought, from []string, length int) (found *passage) {
	for _, s := range l.sources {
		if len(from) > 0 && s.name != "" && !slices.Contains(from, s.name) {
			continue
		}
		before, asked := length, !s.stored
		p := s.find(v, func(p *passage) bool {
			if !asked {
				before, asked = min(before, l.written.when(v.text), l.written.whenWithin(v.text)), true
			}
			return p.arrival < before && p.echo.when(v.text) == never
		})
		if p != nil && (found == nil || p.arrival < found.arrival) {
			found = p
		}
	}
	return found
}

// HandOver describes a value that was chosen at one length of the log, and is given to another
// run at a later one. fixed are the parts of it that the machine's own file gives. It leaves
// out what had been written before the arrival since, which the other run knows.
func (l *Labels) HandOver(v any, fixed []any, chosen, given, since int) *Handover {
	h := &Handover{Opaque: since <= l.opaque && l.opaque < given}
	trusted := func(text string) bool { return l.find(seek(text, false), nil, given) != nil }
	room := maxHandoverBytes
	for _, w := range l.written.texts {
		if h.Opaque || w.arrival >= given {
			break
		} else if w.arrival < since || trusted(w.text) {
			continue
		}
		room -= len(w.text) + 1
		h.Written, h.Opaque = append(h.Written, w.text), room < 0
	}
	if h.Opaque {
		h.Written = nil
	}
	h.Tainted = l.Tainted(chosen) || h.Opaque || len(h.Written) > 0
	if !h.Tainted {
		return h
	}
	room, own := maxHandoverBytes, texts(fixed, nil)
	for _, text := range slices.Compact(slices.Sorted(slices.Values(withLinks(texts(v, nil))))) {
		if len(text) < room && (slices.Contains(own, text) || trusted(text)) {
			h.Trusted, room = append(h.Trusted, text), room-len(text)-1
		}
	}
	h.Written = slices.Compact(slices.Sorted(slices.Values(h.Written)))
	return h
}
