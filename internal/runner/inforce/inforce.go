// Package inforce keeps what binds every run of a store: its policy, its pauses, and the
// definition with which each machine was last served.
//
// One small note says how all of that stands, so a change is atomic and a look costs one read.
// Texts lie in notes of their own, under their hashes, and each past change in another.
package inforce

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

const (
	stateTopic, stateKey = "in force", "now"
	textTopic            = "in force: texts"
	historyTopic         = "in force: history"
)

// Action is what a change does.
type Action string

// The actions.
const (
	SetPolicy   Action = "set"
	ClearPolicy Action = "clear"
	Pause       Action = "pause"
	Unpause     Action = "unpause"
	Serve       Action = "serve"  // a server or a gateway started with other definitions
	Forget      Action = "forget" // a machine's served definition no longer binds
)

// Change is one thing that somebody did to what is in force.
type Change struct {
	Action  Action       `json:"action" enum:"set,clear,pause,unpause,serve,forget"`
	Machine string       `json:"machine,omitzero"`
	Tool    string       `json:"tool,omitzero"`
	Hash    value.Digest `json:"hash,omitzero" doc:"Of the policy or the definition."`
	// Namesakes are other definitions of that name in the same server. Hash does not bind their runs.
	Namesakes []value.Digest `json:"namesakes,omitzero"`
	By        core.Person    `json:"by"`
	At        time.Time      `json:"at"`
	Note      string         `json:"note,omitzero"`
}

// Clearing is the change that clears the policy or, given a machine's name, forgets how that was served.
func Clearing(machine, note string) Change {
	if machine != "" {
		return Change{Action: Forget, Machine: machine, Note: note}
	}
	return Change{Action: ClearPolicy, Note: note}
}

// Pause gives a pause as a run records it.
func (c *Change) Pause() core.Pause {
	return core.Pause{Machine: c.Machine, Tool: c.Tool, By: c.By.ID, At: c.At.UnixMilli(), Note: c.Note}
}

// State is what is in force, as the changes that put it there.
type State struct {
	// Revision rises with each change, and Latest is what the last one did.
	Revision int64    `json:"revision"`
	Latest   []Change `json:"latest"`

	Policy *Change  `json:"policy,omitzero"`
	Pauses []Change `json:"pauses,omitempty"`
	Served []Change `json:"served,omitempty"`
}

// Read gives what is in force now.
func Read(ctx context.Context, store journal.Store) (*State, error) {
	note, err := journal.ReadNote(ctx, store, stateTopic, stateKey)
	if err != nil {
		return nil, err
	}
	return decode(note)
}

func decode(note []byte) (*State, error) {
	s := &State{}
	if note == nil {
		return s, nil
	} else if err := json.Unmarshal(note, s, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("the store's policy and pauses can't be read, perhaps because a newer pawl wrote them: %w", err)
	}
	return s, nil
}

// ServedAs gives the change that put a machine's definition in force, or nil.
func (s *State) ServedAs(name string) *Change {
	if i := slices.IndexFunc(s.Served, func(c Change) bool { return c.Machine == name }); i >= 0 {
		return &s.Served[i]
	}
	return nil
}

// apply makes a change, and reports whether it changed anything.
func (s *State) apply(c Change) bool {
	switch c.Action {
	case SetPolicy:
		if s.Policy != nil && s.Policy.Hash == c.Hash {
			return false
		}
		s.Policy = &c
	case ClearPolicy:
		if s.Policy == nil {
			return false
		}
		s.Policy = nil
	case Pause:
		if slices.ContainsFunc(s.Pauses, func(p Change) bool { return p.Machine == c.Machine && p.Tool == c.Tool }) {
			return false
		}
		s.Pauses = append(s.Pauses, c)
	case Unpause:
		return remove(&s.Pauses, c)
	case Serve:
		if old := s.ServedAs(c.Machine); old != nil && old.Hash == c.Hash && slices.Equal(old.Namesakes, c.Namesakes) {
			return false
		}
		remove(&s.Served, c)
		s.Served = append(s.Served, c)
	case Forget:
		return remove(&s.Served, c)
	}
	return true
}

// remove takes out the entries that have the machine and the tool of c, where it names them.
func remove(list *[]Change, c Change) (removed bool) {
	before := len(*list)
	*list = slices.DeleteFunc(*list, func(old Change) bool {
		return (c.Machine == "" || old.Machine == c.Machine) && (c.Tool == "" || old.Tool == c.Tool)
	})
	return len(*list) < before
}

// Apply makes some changes together, and gives those that changed anything. Their texts must
// have been stored.
func Apply(ctx context.Context, store journal.Store, changes ...Change) (made []Change, err error) {
	for {
		note, err := journal.ReadNote(ctx, store, stateTopic, stateKey)
		if err != nil {
			return nil, err
		}
		s, err := decode(note)
		if err != nil {
			return nil, err
		}
		made = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !s.apply(c) })
		if len(made) == 0 {
			return nil, nil
		}
		// A change enters the history before the next replaces it, so no crash can lose who made it.
		if s.Revision > 0 {
			if err := put(ctx, store, historyTopic, historyKey(s.Revision), value.Canonical(s.Latest)); err != nil {
				return nil, err
			}
		}
		s.Revision, s.Latest = s.Revision+1, made
		next, swapped := value.Canonical(s), false
		err = store.ChangeNote(ctx, stateTopic, stateKey, func(old []byte) []byte {
			if swapped = bytes.Equal(old, note) || bytes.Equal(old, next); swapped {
				return next
			}
			return old
		})
		if swapped || err != nil {
			return made, err
		}
	}
}

func historyKey(revision int64) string { return fmt.Sprintf("%019d", revision) }

func put(ctx context.Context, store journal.Store, topic, key string, v []byte) error {
	return store.ChangeNote(ctx, topic, key, func([]byte) []byte { return v })
}

// History gives the changes of the latest revisions up to that of s, newest first.
func (s *State) History(ctx context.Context, store journal.Store, revisions int64) ([]Change, error) {
	notes, err := store.Notes(ctx, historyTopic, historyKey(max(s.Revision-revisions+1, 0)), 0)
	history := slices.Clone(s.Latest)
	for _, note := range slices.Backward(notes) {
		var changes []Change
		if err == nil && note.Key < historyKey(s.Revision) {
			err = json.Unmarshal(note.Value, &changes)
		}
		history = append(history, changes...)
	}
	return history, err
}

// StoreText keeps the definition that has a hash.
func StoreText(ctx context.Context, store journal.Store, hash value.Digest, definition []byte) error {
	return put(ctx, store, textTopic, hash.String(), definition)
}

// StoreFile keeps a policy's file as it was written, for people to read.
func StoreFile(ctx context.Context, store journal.Store, hash value.Digest, file []byte) error {
	return put(ctx, store, textTopic, hash.String()+" file", file)
}

// File gives what [StoreFile] kept.
func File(ctx context.Context, store journal.Store, hash value.Digest) ([]byte, error) {
	return journal.ReadNote(ctx, store, textTopic, hash.String()+" file")
}
