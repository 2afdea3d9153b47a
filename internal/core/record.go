package core

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/value"
)

// Payload gives the bytes that a record holds.
func (e *Entry) Payload() ([]byte, error) { return value.Marshal(e) }

// Decode reads a record's payload. A field that this release does not know is an
// error: to pass over it might be to pass over a decision.
func Decode(record journal.Record) (*Entry, error) {
	var e Entry
	if err := value.Unmarshal(record.Payload, &e, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("it can't be read, perhaps because a newer pawl wrote it: %w", err)
	}
	return &e, nil
}

// Restore applies a recorded entry, and decides nothing. After an error the run
// is of no use.
func (r *Run) Restore(e *Entry) error {
	if err := r.wellFormed(&e.Input); err != nil {
		return err
	}
	r.take(&e.Input)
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
	_, err := r.Redecide(record)
	return err
}

// Redecide is [Run.Rederive], and gives the decision.
func (r *Run) Redecide(record journal.Record) (*Decision, error) {
	recorded, err := Decode(record)
	if err != nil {
		return nil, err
	}
	if o := recorded.Input.Origin; o != nil && o.Run != string(record.Run) {
		return nil, fmt.Errorf("it starts another run, %s", o.Run)
	}
	d, err := r.Step(recorded.Input, func(c Claim) bool { return slices.Contains(recorded.Input.Taken, c) })
	if err != nil {
		return nil, err
	}
	payload, err := d.Payload()
	if err != nil || bytes.Equal(payload, record.Payload) && slices.Equal(d.Kinds(), record.Kinds) && len(d.Events) > 0 {
		return d, err
	}
	for i := range max(len(d.Events), len(recorded.Events)) {
		if was, is := eventText(recorded.Events, i), eventText(d.Events, i); was != is {
			return nil, fmt.Errorf("it has %s, where the machine gives %s", was, is)
		}
	}
	return nil, errors.New("its bytes are not those that its input gives")
}

func eventText(events []Event, i int) string {
	if i >= len(events) {
		return "nothing more"
	}
	return string(value.Canonical(events[i]))
}
