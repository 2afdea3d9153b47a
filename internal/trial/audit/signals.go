package audit

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/trial/transcript"
)

const endSignal = "end"

// signals fits what was said to the schemas that a machine declares.
type signals struct {
	declared map[string]*schema.Schema
	end      any
}

func newSignals(m *machine.Machine) (*signals, error) {
	for _, speaker := range []transcript.Speaker{transcript.User, transcript.Assistant} {
		if !takesText(m.Signals[string(speaker)]) {
			return nil, fmt.Errorf(`the signal %s has a schema that fits neither a message's text nor an object with one place for it; declare it as {type: string}, or with a property called text`, speaker)
		}
	}
	fits := m.Signals[endSignal]
	trivial := []any{map[string]any{}, nil, "", true, int64(0), []any{}, map[string]any{"text": ""}}
	if sample := fits.Sample(); !isObject(sample) { // The schema may be a `const`, for example.
		trivial = append(trivial, sample)
	}
	i := slices.IndexFunc(trivial, func(v any) bool { return fits.Check(v) == nil })
	if i < 0 {
		return nil, fmt.Errorf("the signal %s has a schema that asks for what no transcript has; declare it as {}", endSignal)
	}
	return &signals{m.Signals, trivial[i]}, nil
}

func isObject(v any) bool {
	_, ok := v.(map[string]any)
	return ok
}

// textField names the property in which an object carries a message: text if it lists
// that, or else its only string, or its only property. It gives none if that is not clear.
// listed says whether the schema lists properties at all.
func textField(fits *schema.Schema) (name string, listed bool) {
	fields := map[string]*schema.Shape{}
	if shape := fits.Shape(); shape != nil {
		fields = shape.Fields
	} else if fits != nil && fits.Source.Get("properties") != nil { // It may also be of another type.
		for _, f := range fits.Source.Get("properties").Fields {
			fields[f.Key] = nil
		}
	}
	if _, has := fields["text"]; has || len(fields) == 0 {
		return "text", has
	}
	var places []string
	for name, field := range fields {
		if len(fields) == 1 || field != nil && field.Type == schema.String {
			places = append(places, name)
		}
	}
	if len(places) != 1 {
		return "", true
	}
	return places[0], true
}

// takesText reports whether some message could fit. The schema's own sample speaks
// for one that takes only certain texts.
func takesText(fits *schema.Schema) bool {
	field, _ := textField(fits)
	if field == "" {
		return false
	} else if _, err := fitText(fits, "Hello"); err == nil {
		return true
	}
	sample := fits.Sample()
	if object, _ := sample.(map[string]any); len(object) == 1 {
		sample = object[field]
	}
	_, isText := sample.(string)
	return isText
}

func fitText(fits *schema.Schema, said string) (payload any, err error) {
	field, listed := textField(fits)
	plain := fits.Check(said)
	// A schema with properties and no type admits text, though rules read it as an object.
	if plain == nil && (!listed || fits.Shape() == nil) {
		return said, nil
	}
	payload = map[string]any{field: said}
	if err = fits.Check(payload); err != nil && plain != nil && !isObject(fits.Sample()) {
		err = plain
	}
	return payload, err
}

// payloads gives each turn's signal, or nil where it has none.
func (s *signals) payloads(turns []transcript.Turn) ([]any, error) {
	payloads := make([]any, len(turns))
	for i, turn := range turns {
		fits, declared := s.declared[string(turn.Speaker)]
		if !declared || turn.Speaker == transcript.Assistant && turn.Text == "" {
			continue
		}
		var err error
		payloads[i], err = fitText(fits, turn.Text)
		if err != nil {
			return nil, fmt.Errorf("messages[%d] does not fit the schema of the signal %s: %w", turn.Message, turn.Speaker, err)
		}
	}
	return payloads, nil
}
