package journal

import "context"

// Note is something small that a store keeps beside its runs, such as a token's
// hash. No erasure reaches it, so it must hold none of a run's text.
type Note struct {
	Topic, Key string
	Value      []byte
}

// ReadNote gives the value of one note, or nil.
func ReadNote(ctx context.Context, store Store, topic, key string) ([]byte, error) {
	found, err := store.Notes(ctx, topic, key, 1)
	return NoteAt(found, key), err
}

// NoteAt gives the value of the first of some notes, if that has the key.
func NoteAt(notes []Note, key string) []byte {
	if len(notes) == 0 || notes[0].Key != key {
		return nil
	}
	return notes[0].Value
}
