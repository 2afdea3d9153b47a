package secret

import "github.com/pawl/pawl/internal/data/value"

// Output is [Set.Text] for text that may be JSON, and so may hold a secret object or list
// in another layout. Only then is the rest of the text written anew.
func (s *Set) Output(text string) string {
	if s != nil && len(s.documents) > 0 {
		switch parsed, _ := value.Parse([]byte(text)); parsed.(type) {
		case map[string]any, []any:
			if hidden := s.Value(parsed); !value.Equal(hidden, parsed) {
				return string(value.Canonical(hidden))
			}
		}
	}
	return s.Text(text)
}

// JSON hides the secrets in JSON text. Unlike [Set.Text], it leaves it JSON.
func (s *Set) JSON(text string) string {
	if s == nil || len(s.forms) == 0 {
		return text
	}
	hidden, err := value.Respell([]byte(text), s.Output)
	if err != nil {
		return s.Text(text)
	} else if len(s.documents) > 0 {
		return s.Output(string(hidden))
	}
	return string(hidden)
}
