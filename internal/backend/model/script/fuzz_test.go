package script

import (
	"bytes"
	"reflect"
	"regexp"
	"testing"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

var placed = regexp.MustCompile(`^s\.jsonl:[1-9]\d*: \S`)

// FuzzScript holds that a script is refused at a line, or gives replies that a record can hold,
// and the same ones when it is saved with a byte order mark, CRLF and blank lines.
func FuzzScript(f *testing.F) {
	f.Add([]byte(`{"output":{"a":[1,2.50]},"state":"s","usage":{"input":1,"output":2}}` + "\n" + `{"text":"h\u00e9"}`))
	f.Add([]byte(`{"text":"\ud800","calls":[{"tool":"t","args":{"a":1,"a":2},"id":"1"},{"tool":""}]}` + "\n{"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := read("s.jsonl", bytes.NewReader(data))
		if err != nil {
			if !placed.MatchString(err.Error()) || !utf8.ValidString(err.Error()) || text.Inert(err.Error()) != err.Error() {
				t.Errorf("%q has no line, or is not fit to print", err)
			}
			return
		}
		s := m.(*script)
		for state := range s.keyed {
			for had := range len(s.keyed[state]) + len(s.unkeyed) + 1 {
				if _, err := value.Marshal(s.Ask(t.Context(), model.Request{State: state, Replies: map[string]int{state: had}})); err != nil {
					t.Errorf("a reply can't be recorded: %v", err)
				}
			}
		}
		if !utf8.Valid(data) || bytes.HasPrefix(data, []byte("\ufeff")) {
			return
		}
		saved := append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n \r\n"))...)
		if again, err := read("s.jsonl", bytes.NewReader(saved)); err != nil || !reflect.DeepEqual(again, m) {
			t.Errorf("saved another way, it gives %+v and %v", again, err)
		}
	})
}
