package core

import (
	"errors"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Under the first semantics, an error in an expression, a schema or some JSON was recorded
// in a library's words. When such a record is derived again, the same error must occur at
// the same place, but its words are taken from the record.

// explain gives the text of an error that is to be recorded.
func (s *step) explain(err error) string {
	if s.recorded != nil && s.semantics.LibraryWords() {
		if e, ok := errors.AsType[*expr.Error](err); ok {
			s.libraryWords = append(s.libraryWords, e.Reason)
		} else if e, ok := errors.AsType[*schema.Violation](err); ok {
			s.libraryWords = append(s.libraryWords, e.Error())
		} else if e, ok := errors.AsType[*value.SyntaxError](err); ok {
			s.libraryWords = append(s.libraryWords, e.Error())
		}
	}
	return err.Error()
}

// adoptRecordedWords changes the step's next event to match the recorded one, if their
// texts differ only in an ending that a library gave.
func (s *step) adoptRecordedWords(e *Event) {
	if len(s.libraryWords) == 0 {
		return
	}
	recorded := s.recorded()
	if len(s.Events) >= len(recorded) {
		return
	}
	adopt := func(derived, recorded string) string {
		for _, words := range s.libraryWords {
			if own, ok := strings.CutSuffix(derived, words); ok && len(recorded) > len(own) && strings.HasPrefix(recorded, own) {
				return recorded
			}
		}
		return derived
	}
	was := &recorded[len(s.Events)]
	e.Error, e.Reason = adopt(e.Error, was.Error), adopt(e.Reason, was.Reason)
}
