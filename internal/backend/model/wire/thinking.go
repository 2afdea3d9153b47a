package wire

import (
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/effect/model"
)

// Thinking is what [model.Reply.Thinking] holds, as JSON. Journals keep it, so
// its field names do not change.
type Thinking struct {
	// By names who may read it.
	By string `json:"by"`
	// Text is thinking that came as one string, and Field is the name it came under.
	Text  string `json:"text,omitzero"`
	Field string `json:"field,omitzero"`
	// Block is thinking that came between tags, at the start of the text.
	Block string `json:"block,omitzero"`
	// Details is a message's reasoning_details and Extra is its extra_content. CallExtras has
	// that of each call, or null.
	Details    jsontext.Value   `json:"details,omitzero"`
	Extra      jsontext.Value   `json:"extra,omitzero"`
	CallExtras []jsontext.Value `json:"call_extras,omitzero"`
	// Slots is the order of a reply whose thinking lies among its text and calls.
	Slots []Slot `json:"slots,omitzero"`
	// Digest binds the thinking to what came before it.
	Digest string `json:"digest,omitzero"`
}

// Slot is one place in a reply: a thought, the next call, or the next bytes of text.
type Slot struct {
	Thought jsontext.Value `json:"thought,omitzero"`
	IsCall  bool           `json:"call,omitzero"`
	Bytes   int            `json:"bytes,omitzero"`
	Label
}

// Label is what a provider attached to a piece of text or a call, and wants back.
type Label struct {
	Item  string `json:"item,omitzero"`
	Phase string `json:"phase,omitzero"`
}

// Part is a filled slot. Exactly one of Thought, Call and Text is set.
type Part struct {
	Thought jsontext.Value
	Call    *model.Call
	Text    string
	Label
}

// ReadThinking reads a message's thinking, if it has any whose By is by.
func ReadThinking(m model.Message, by string) (thinking Thinking, ok bool) {
	if m.Thinking == "" || json.Unmarshal([]byte(m.Thinking), &thinking) != nil || thinking.By != by {
		return Thinking{}, false
	}
	return thinking, true
}

// Parts lays a reply out in its slots. If they do not fit it, or there are none,
// it gives the text and then the calls. Blank text is left out, and a thought is
// never last: providers refuse both.
func Parts(m model.Message, slots []Slot) []Part {
	if !Fits(m, slots) {
		slots = []Slot{{Bytes: len(m.Text)}}
		for range m.Calls {
			slots = append(slots, Slot{IsCall: true})
		}
	}
	var parts []Part
	text, calls := m.Text, m.Calls
	for _, slot := range slots {
		part := Part{Label: slot.Label}
		switch {
		case slot.Thought != nil:
			part.Thought = slot.Thought
		case slot.IsCall:
			part.Call, calls = &calls[0], calls[1:]
		default:
			part.Text, text = text[:slot.Bytes], text[slot.Bytes:]
			if isBlank(part.Text) {
				continue
			}
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 || parts[len(parts)-1].Thought != nil {
		parts = append(parts, Part{Text: nothing})
	}
	return parts
}

// Fits reports whether slots hold exactly a message's text and calls. They may
// not, once a secret has been taken out of the text.
func Fits(m model.Message, slots []Slot) bool {
	text, calls := m.Text, len(m.Calls)
	for _, slot := range slots {
		switch {
		case slot.Thought != nil:
		case slot.IsCall:
			calls--
		case slot.Bytes < 0 || slot.Bytes > len(text) || !utf8.ValidString(text[:slot.Bytes]):
			return false
		default:
			text = text[slot.Bytes:]
		}
	}
	return text == "" && calls == 0
}
