// Package transcript reads recorded conversations, in the message formats of Chat
// Completions and of Anthropic, and pairs each call with its result.
//
// What could hide a call is refused: a file in some other format must not pass for
// one in which the agent did nothing.
package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// Transcript is one conversation.
type Transcript struct {
	// Input is the line's own input for a machine, or nil.
	Input any
	Turns []Turn
	// Orphans counts the results that answer no call.
	Orphans int
}

// Speaker is who took a turn.
type Speaker string

// The speakers.
const (
	User      Speaker = "user"
	Assistant Speaker = "assistant"
)

// Turn is what one of the two said, then the calls that the assistant made together.
type Turn struct {
	// Message is its place in `messages`, from 0.
	Message int
	Speaker Speaker
	Text    string
	Calls   []*Call
}

// Call is one use of a tool.
type Call struct {
	id    string
	round *round
	Tool  string
	// Args is what the model wrote, which may not be JSON.
	Args string
	// Result is nil if the transcript has none.
	Result *Result
}

// Result is what a tool answered.
type Result struct {
	Text   string
	Failed bool
}

const shape = `write {"messages": […]} on each line`

// Parse reads one line: an object with `messages` and perhaps the response to them, or the
// list alone.
func Parse(line []byte) (*Transcript, error) {
	var record struct {
		Messages []message      `json:"messages"`
		Input    jsontext.Value `json:"input"`
		Request  jsontext.Value `json:"request"`
		reply
	}
	var into any = &record
	if jsontext.Value(line).Kind() == '[' {
		into = &record.Messages
	}
	if !utf8.Valid(line) {
		return nil, errors.New("the line is not UTF-8; save the file as UTF-8")
	} else if hasTooManyItems(line) {
		return nil, fmt.Errorf("its lists have more than the limit of %d items; split the transcript", maxItems)
	} else if err := decode(line, into); err != nil {
		return nil, err
	}
	if record.Messages == nil && record.Request.Kind() == '{' {
		var request struct {
			Messages []message `json:"messages"`
		}
		if err := decode(record.Request, &request); err != nil {
			return nil, fmt.Errorf("request: %w", err)
		}
		record.Messages = request.Messages
	}
	if record.Messages == nil {
		return nil, errors.New("it has no messages; " + shape)
	}
	var b builder
	for i := range record.Messages {
		if err := b.add(i, &record.Messages[i]); err != nil {
			return nil, fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	if err := b.addReply(record.Messages, &record.reply); err != nil {
		return nil, fmt.Errorf("the response: %w", err)
	}
	t := &Transcript{Orphans: b.pairs.finish()}
	t.Turns = joinCalls(b.turns)
	if len(record.Input) > 0 {
		var err error
		t.Input, err = value.Parse(record.Input)
		if err != nil {
			return nil, fmt.Errorf("input: %w", err)
		}
	}
	return t, nil
}

// maxItems bounds memory: a message or a block takes 200 bytes, however short its text.
const maxItems = 1_000_000

// hasTooManyItems reports whether a line's lists together have more than maxItems.
func hasTooManyItems(line []byte) bool {
	if bytes.Count(line, []byte(","))+bytes.Count(line, []byte("[")) <= maxItems {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowInvalidUTF8(true))
	for items := 0; items <= maxItems; {
		within, _ := dec.StackIndex(dec.StackDepth())
		if token, err := dec.ReadToken(); err != nil {
			return false
		} else if within == '[' && token.Kind() != ']' {
			items++
		}
	}
	return true
}

// decode lets half of a surrogate pair stand as U+FFFD, since loggers that clip
// text leave those behind.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON ends early; " + shape)
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	} else if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.JSONPointer == "" {
		return errors.New("it is no transcript; " + shape)
	} else if ok {
		return fmt.Errorf("%s has the wrong type", text.Clip(strings.TrimPrefix(string(wrong.JSONPointer), "/"), 100))
	}
	return err
}
