package anthropic

import (
	"encoding/hex"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	author      = "anthropic"
	digestBytes = 12
)

// prefix is a digest of all that Anthropic binds a thinking block to: the model,
// the system text, the tools and the messages before it.
type prefix value.Digest

func (p prefix) followedBy(v ...any) prefix {
	data, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true)) // What can't be written is never sent.
	return prefix(value.Sum("pawl anthropic prefix", p[:], data))
}

// bind gives the thinking of a reply that followed p. A reply with no thoughts
// keeps a digest too, to show that nothing changed at its turn.
func (p prefix) bind(slots []wire.Slot) *wire.Thinking {
	if !slices.ContainsFunc(slots, func(s wire.Slot) bool { return s.Thought != nil }) {
		slots = nil
	}
	digest := p.followedBy(slots)
	return &wire.Thinking{By: author, Slots: slots, Digest: hex.EncodeToString(digest[:digestBytes])}
}

// reusableSlots gives each message's slots, and the prefix of the next reply.
// Anthropic refuses a block whose prefix has changed, and a gap between blocks.
// So only the replies since the last change get their slots, even if an older
// one's prefix has come back.
func reusableSlots(p prefix, messages []model.Message) ([][]wire.Slot, prefix) {
	slots := make([][]wire.Slot, len(messages))
	since := 0
	for i, m := range messages {
		if m.Role == model.Assistant {
			thinking, ok := wire.ReadThinking(m, author)
			if ok && thinking.Digest == p.bind(thinking.Slots).Digest && (thinking.Slots == nil || wire.Fits(m, thinking.Slots)) {
				slots[i] = thinking.Slots
			} else {
				since = i
			}
		}
		p = p.followedBy(m.Role, m.Text, m.Calls, m.IsError)
		if len(m.Files) > 0 {
			p = p.followedBy(m.Files)
		}
	}
	clear(slots[:since])
	return slots, p
}
