package audit

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/machine"
	"github.com/pawl/pawl/internal/schema"
	"github.com/pawl/pawl/internal/transcript"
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
			return nil, fmt.Errorf(`the signal %s has a schema that fits neither a message's text nor {"text": …}; declare it as {type: string}`, speaker)
		}
	}
	fits := m.Signals[endSignal]
	trivial := []any{map[string]any{}, nil, "", true, int64(0), []any{}, map[string]any{"text": ""}}
	if sample := fits.Sample(); !isObject(sample) { // such as a `const`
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

// takesText reports whether some message could fit. The schema's own sample speaks
// for one that takes only certain texts.
func takesText(fits *schema.Schema) bool {
	if _, err := fit(fits, "Hello"); err == nil {
		return true
	}
	sample := fits.Sample()
	if object, _ := sample.(map[string]any); len(object) == 1 {
		sample = object["text"]
	}
	_, isText := sample.(string)
	return isText
}

func fit(fits *schema.Schema, said string) (payload any, err error) {
	plain := fits.Check(said)
	if plain == nil {
		return said, nil
	}
	payload = map[string]any{"text": said}
	if err = fits.Check(payload); err != nil && !isObject(fits.Sample()) {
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
		if payloads[i], err = fit(fits, turn.Text); err != nil {
			return nil, fmt.Errorf("messages[%d] does not fit the schema of the signal %s: %w", turn.Message, turn.Speaker, err)
		}
	}
	return payloads, nil
}
