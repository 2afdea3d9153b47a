package core

import (
	"fmt"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// update applies save, set, append and merge, in that order. Each sees what the
// ones before it did, and makes all of its own changes or none.
func (s *step) update(state *machine.State) error {
	if err := s.save(state); err != nil {
		return err
	}
	if err := s.change(EventSet, state.Set); err != nil {
		return err
	}
	if err := s.change(EventAppend, state.Append); err != nil {
		return err
	}
	return s.change(EventMerge, state.Merge)
}

func (s *step) save(state *machine.State) error {
	if state.Save == "" {
		return nil
	}
	if v := s.m.Data[state.Save]; v != nil {
		if err := v.Schema.Check(s.last["result"]); err != nil {
			return fmt.Errorf("save %s: %w", state.Save, err)
		}
	}
	s.emit(Event{Kind: EventSet, Name: state.Save, Last: true})
	return nil
}

func (s *step) change(kind EventKind, updates []machine.Update) error {
	if len(updates) == 0 {
		return nil
	}
	events := make([]Event, 0, 1)
	for i, u := range updates {
		v, err := u.Value.Eval(s.vars)
		if err == nil {
			err = s.checkChange(kind, u.Name, v)
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", kind, u.Name, err)
		}
		events = append(events, Event{Kind: kind, Name: u.Name})
		if value.Equal(v, s.last["result"]) {
			events[i].Last = true
		} else {
			events[i].Value = v
		}
	}
	for _, e := range events {
		s.emit(e)
	}
	return nil
}

func (s *step) checkChange(kind EventKind, name string, v any) (err error) {
	fits := s.m.Data[name].Schema
	//exhaustive:ignore Only a change to data comes here.
	switch kind {
	case EventAppend:
		list, err := s.list(name)
		if err != nil {
			return err
		}
		return fits.CheckAppend(list, v)
	case EventMerge:
		if v, err = merged(s.data[name], v); err != nil {
			return err
		}
	}
	return fits.Check(v)
}

func (r *Run) list(name string) ([]any, error) {
	list, ok := r.data[name].([]any)
	if !ok {
		return nil, fmt.Errorf("it is of type %s, not a list", value.TypeName(r.data[name]))
	}
	return list, nil
}

// merged lays an object, or each object of a list, over base. A null in the list
// is a call that failed, and adds nothing.
func merged(base, over any) (any, error) {
	layers, isList := over.([]any)
	if !isList {
		layers = []any{over}
	}
	for _, layer := range layers {
		if _, ok := layer.(map[string]any); ok {
			base = value.Merge(base, layer)
		} else if layer != nil || !isList {
			return nil, fmt.Errorf("only objects can be merged, and this is of type %s", value.TypeName(layer))
		}
	}
	return base, nil
}

func (r *Run) applyChange(e *Event) (err error) {
	v := e.Value
	if e.Last {
		v = r.last["result"]
	}
	//exhaustive:ignore Only a change to data comes here.
	switch e.Kind {
	case EventAppend:
		list, err := r.list(e.Name)
		r.data[e.Name] = append(list, v)
		return err
	case EventMerge:
		v, err = merged(r.data[e.Name], v)
	}
	r.setData(e.Name, v)
	return err
}
