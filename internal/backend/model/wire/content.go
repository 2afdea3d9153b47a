package wire

import (
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/effect/model"
)

// Text is a JSON string that remembers whether it was Unicode.
type Text struct {
	// String has U+FFFD in place of each lone surrogate and invalid byte.
	String string
	broken bool
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	t.broken = !jsontext.Value(data).IsValid()
	return json.Unmarshal(data, &t.String, lenient)
}

// thinkTags open and close the thinking that some servers leave at the start of the text.
var thinkTags = [][2]string{{"<think>", "</think>"}, {"<thought>", "</thought>"}, {"[THINK]", "[/THINK]"}}

// CutThinkBlock parts a leading block of thinking, with the space round it, from what the model
// said. A block that is never closed is the whole text.
func CutThinkBlock(text Text) (block string, said Text) {
	for _, tags := range thinkTags {
		if strings.HasPrefix(strings.TrimSpace(text.String), tags[0]) {
			_, rest, _ := strings.Cut(text.String, tags[1])
			rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
			return strings.TrimSuffix(text.String, rest), Text{rest, text.broken}
		}
	}
	return "", text
}

// QuotedArgs gives arguments that a provider sends inside a JSON string. Some
// compatible servers leave the quotes out.
func QuotedArgs(args jsontext.Value) Text {
	var t Text
	if args.Kind() != '"' || t.UnmarshalJSON(args) != nil {
		return UnquotedArgs(args)
	}
	return t
}

// UnquotedArgs gives arguments that a provider sends as a JSON value.
func UnquotedArgs(args jsontext.Value) Text { return Text{String: string(args)} }

// notUnicode reports whether v is JSON but for a lone surrogate or an invalid byte.
func notUnicode(v jsontext.Value) bool {
	return !v.IsValid(jsontext.AllowDuplicateNames(true)) && v.IsValid(lenient)
}

// Content gathers a reply, in the order in which it was written.
type Content struct {
	// Threaded says to keep thinking.
	Threaded bool

	text   strings.Builder
	calls  []model.Call
	slots  []Slot
	broken bool
}

// AddText adds a piece of what the model said.
func (c *Content) AddText(text Text, label Label) {
	c.broken = c.broken || text.broken
	c.text.WriteString(text.String)
	c.slots = append(c.slots, Slot{Bytes: len(text.String), Label: label})
}

// AddCall adds a call that the model proposes.
func (c *Content) AddCall(id, name, args Text, label Label) {
	c.broken = c.broken || id.broken || name.broken || args.broken || notUnicode(jsontext.Value(args.String))
	c.calls = append(c.calls, model.Call{ID: id.String, Name: name.String, Args: args.String})
	c.slots = append(c.slots, Slot{IsCall: true, Label: label})
}

// AddThought adds a block of thinking, to be sent back as it is.
func (c *Content) AddThought(block jsontext.Value) {
	if c.Threaded {
		c.broken = c.broken || !block.IsValid()
		c.slots = append(c.slots, Slot{Thought: block})
	}
}

// Keep gives a value that is to be sent back as it is, or nil for none or null.
func (c *Content) Keep(v jsontext.Value) jsontext.Value {
	if !c.Threaded || len(v) == 0 || v.Kind() == 'n' {
		return nil
	}
	c.broken = c.broken || !v.IsValid()
	return v
}

// PlainThinking gives thinking that came as one string.
func (c *Content) PlainThinking(text Text) string {
	c.broken = c.broken || c.Threaded && text.broken
	return text.String
}

// Slots gives the order of all that was added.
func (c *Content) Slots() []Slot { return c.slots }

// Raw is a JSON value, decoded and also kept as it came.
type Raw[T any] struct {
	Value T
	JSON  jsontext.Value
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Raw[T]) UnmarshalJSON(data []byte) error {
	r.JSON = jsontext.Value(data).Clone()
	return json.Unmarshal(data, &r.Value, lenient)
}
