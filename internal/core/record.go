package core

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// Payload gives the bytes that a record holds.
func (e *Entry) Payload() ([]byte, error) {
	if r := e.Input.Result; holdsValueTwice(r) {
		e = &Entry{Input: e.Input, Events: e.Events}
		e.Input.Result = new(*r)
		e.Input.Result.Value = nil
	}
	return value.Append(make([]byte, 0, 128*(len(e.Events)+2)), e)
}

var strictly = json.RejectUnknownMembers(true)

// Decode reads a record's payload. A field that this release does not know is an
// error: to pass over it might be to pass over a decision.
func Decode(record journal.Record) (*Entry, error) {
	// Events are large, and most records have one of each kind that they name.
	e, _ := spareEntries.Get().(*Entry)
	if e == nil {
		e = &Entry{Events: make([]Event, 0, max(len(record.Kinds)-1, 0))}
	}
	if err := value.Unmarshal(record.Payload, e, strictly); err != nil {
		return nil, cmp.Or(CheckVersions(record.Payload), fmt.Errorf("it can't be read: %w", err))
	}
	restoreValue(e.Input.Result)
	return e, nil
}

var spareEntries sync.Pool

// Recycle lets [Decode] use an entry's memory again. A run keeps nothing of the entry itself, nor of its list of events.
func (e *Entry) Recycle() {
	clear(e.Events)
	*e = Entry{Events: e.Events[:0]}
	spareEntries.Put(e)
}

// Restore applies a recorded entry, and decides nothing. After an error the run
// is of no use.
func (r *Run) Restore(e *Entry) error {
	if err := r.prepareFor(&e.Input); err != nil {
		return err
	}
	r.applyInput(&e.Input)
	for i := range e.Events {
		if err := r.apply(&e.Input, &e.Events[i]); err != nil {
			return err
		}
	}
	return nil
}

// Rederive decides on a record's input again, and fails unless that gives the
// very same record. After an error the run is of no use.
func (r *Run) Rederive(record journal.Record) error {
	//plant:lab skipped_step return
	//plant:lab reordered_steps return
	_, err := r.Redecide(record, nil)
	return err
}

// Redecide is [Run.Rederive], and gives the decision. in is what [InputOf] gives for
// the record, or nil.
func (r *Run) Redecide(record journal.Record, in *Input) (*Decision, error) {
	return r.redecide(record, in, nil)
}

func (r *Run) redecide(record journal.Record, in *Input, onlooker *Onlooker) (*Decision, error) {
	if in == nil {
		in = InputOf(record.Payload)
	}
	if in == nil {
		recorded, err := Decode(record)
		if err != nil {
			return nil, err
		}
		in = &recorded.Input
	}
	if o := in.Origin; o != nil && o.Run != string(record.Run) {
		return nil, fmt.Errorf("it starts another run, %s", o.Run)
	}
	s := &step{Run: r, facts: RecordedFacts(in), onlooker: onlooker}
	if r.semantics.LibraryWords() { // which holds too before the first record has named the version
		s.recorded = sync.OnceValue(func() []Event {
			recorded, _ := Decode(record)
			return cmp.Or(recorded, &Entry{}).Events
		})
	}
	d, err := s.decide(*in)
	if err != nil {
		return nil, err
	}
	payload, err := d.Payload()
	if err != nil || bytes.Equal(payload, record.Payload) && slices.Equal(d.Kinds(), record.Kinds) && len(d.Events) > 0 {
		return d, err
	}
	recorded, err := Decode(record)
	if err != nil {
		return nil, err
	}
	for i := range max(len(d.Events), len(recorded.Events)) {
		if was, is := eventText(recorded.Events, i), eventText(d.Events, i); was != is {
			return nil, fmt.Errorf("it has %s, where the machine gives %s", was, is)
		}
	}
	return nil, errors.New("its bytes are not those that its input gives")
}

// InputOf reads no more of a payload than its last member, the input, and gives nil if
// that takes [Decode]. The bytes that seem to begin it may lie within an event, but the
// rest is then no single value.
func InputOf(payload []byte) *Input {
	_, rest, _ := bytes.Cut(payload, []byte(`],"input":`))
	rest, closed := bytes.CutSuffix(rest, []byte("}"))
	if in := new(Input); closed && value.Unmarshal(rest, in, strictly) == nil {
		restoreValue(in.Result)
		return in
	}
	return nil
}

func eventText(events []Event, i int) string {
	if i >= len(events) {
		return "nothing more"
	}
	return string(value.Canonical(events[i]))
}
