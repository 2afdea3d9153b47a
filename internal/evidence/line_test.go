package evidence

import (
	"bytes"
	"os"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/frozen"
)

// FuzzLine holds the short ways of reading and writing a record's line to the long ones.
func FuzzLine(f *testing.F) {
	file, err := os.ReadFile(frozen.Path("vectors/children.jsonl"))
	if err != nil {
		f.Fatal(err)
	}
	for data := range bytes.Lines(file) {
		if len(data) < 900 {
			f.Add(bytes.TrimSpace(data))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		long, err := parse(data)
		short, cut := cutRecord(data)
		if err == nil && len(long.Payload) > 0 {
			head := long
			head.Payload = nil
			if want, _ := json.Marshal(head); long.Hash != (value.Digest{}) && long.Digest != (value.Digest{}) && !bytes.HasPrefix(data, want[:len(want)-1]) {
				t.Fatalf("the library begins it with %s", want)
			}
		}
		// A payload that is not canonical is refused later, for not being the bytes that its input gives.
		if !cut {
			return
		}
		entry, unread := core.Decode(short.record())
		if unread != nil || !bytes.Equal(value.Canonical(entry), short.Payload) {
			return
		}
		if err != nil || !reflect.DeepEqual(short.record(), long.record()) {
			t.Fatalf("it is cut as %+v, and parsed as %+v: %v", short, long, err)
		}
		if in := core.InputOf(short.Payload); in != nil && !reflect.DeepEqual(*in, entry.Input) {
			t.Fatalf("its input is cut as %+v, and decoded as %+v", in, entry.Input)
		}
	})
}
