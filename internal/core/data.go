package core

import (
	"fmt"
	"maps"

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

func (s *step) checkChange(kind EventKind, name string, v any) error {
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
		layers, err := layersOf(v)
		if err != nil || len(layers) == 0 {
			return err
		}
		if len(layers) == 1 {
			return fits.CheckMerge(s.data[name], layers[0])
		}
		var copied ownParts
		v = s.data[name]
		for _, layer := range layers {
			v, copied = mergeInto(v, layer, copied)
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

// layersOf gives what is to be merged: an object, or each object of a list. A null in the list
// is a call that failed, and adds nothing.
func layersOf(v any) (layers []any, err error) {
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	for _, item := range items {
		if _, ok := item.(map[string]any); ok {
			layers = append(layers, item)
		} else if item != nil || !isList {
			return nil, fmt.Errorf("only objects can be merged, and this is of type %s", value.TypeName(item))
		}
	}
	return layers, nil
}

// ownParts says that an object is a copy which nothing else refers to, and which of its members are too.
type ownParts map[string]ownParts

// mergeInto is [value.Merge], but changes in place the parts of base that are its own. Expressions copy what they give.
func mergeInto(base, over any, own ownParts) (any, ownParts) {
	into, _ := base.(map[string]any)
	from, _ := over.(map[string]any)
	if into == nil || from == nil {
		return over, nil
	} else if own == nil {
		into, own = maps.Clone(into), ownParts{}
	}
	for name, member := range from {
		if into[name], own[name] = mergeInto(into[name], member, own[name]); own[name] == nil {
			delete(own, name)
		}
	}
	return into, own
}

func (r *Run) applyChange(e *Event) error {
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
		layers, err := layersOf(v)
		if r.merged == nil {
			r.merged = ownParts{}
		}
		for _, layer := range layers {
			r.data[e.Name], r.merged[e.Name] = mergeInto(r.data[e.Name], layer, r.merged[e.Name])
		}
		return err
	}
	r.setData(e.Name, v)
	return nil
}
