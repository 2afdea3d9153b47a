package core

import (
	"testing"

	"github.com/pawl/pawl/internal/lang/machine"
)

func TestAWritesKeyCountsEveryMemberThatIsNamedByATime(t *testing.T) {
	key := func(january, february int64) OnceKey {
		due := map[string]any{"2027-01-01T00:00:00Z": january, "2027-02-01T00:00:00Z": february}
		return nextWriteKey("run", &machine.Tool{Name: "pay"}, map[string]any{"due": []any{due}}, nil)
	}
	for range 50 { // A map's order differs from one reading to the next.
		if first := key(1, 2); first != key(1, 2) || first == key(3, 2) || first == key(1, 3) {
			t.Fatal("the key does not follow from the arguments")
		}
	}
}
