// Package transcript reads recorded conversations, as models' APIs, agent frameworks,
// tracers and coding agents write them, and pairs each call with its result. Each
// format has a file that turns it into the messages of Chat Completions.
//
// What could hide a call is refused: a file in some other format must not pass for
// one in which the agent did nothing.
package transcript

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/lazy"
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
	// Serial numbers the lines of request logs from 1. It is 0 for any other transcript.
	Serial int

	// logged says that it is a request with its response, and replied that the response said something.
	logged, replied bool
	// unread is as [Call.AfterUnread], for a call that would follow.
	unread bool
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
	// AfterUnread says that the model had been given text which the transcript leaves out, such as a
	// document, or what the provider's own search found. It holds for the later calls too.
	AfterUnread bool
	// RepeatedFrom is the Serial of the line that first had this call, or 0 if this line does.
	RepeatedFrom int
}

// Result is what a tool answered.
type Result struct {
	Text   string
	Failed bool
	// Repeated says that an earlier line had it.
	Repeated bool
}

const shape = `write {"messages": […]} on each line`

// envelope has the outermost fields of a record in any format.
type envelope struct {
	Messages []jsontext.Value `json:"messages"`
	Input    jsontext.Value   `json:"input"`
	Request  jsontext.Value   `json:"request"`
	reply

	// These only tell the formats apart.
	Type          jsontext.Value `json:"type"`
	Payload       jsontext.Value `json:"payload"`
	SessionID     jsontext.Value `json:"sessionId"`
	RunType       jsontext.Value `json:"run_type"`
	Inputs        jsontext.Value `json:"inputs"`
	Attributes    jsontext.Value `json:"attributes"`
	ResourceSpans jsontext.Value `json:"resourceSpans,case:ignore"`

	Others map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // The linter knows only the older name of this option.
}

type format int

const (
	unknownFormat format = iota
	conversationFormat
	claudeCodeFormat
	codexFormat
	langSmithFormat
	spanFormat
)

func (e *envelope) format() format {
	kind := textOf(e.Type)
	switch {
	case e.Messages != nil || e.Request.Kind() == '{':
		return conversationFormat
	case kind != "" && e.Payload != nil:
		return codexFormat
	case kind != "" && e.Role == nil && (e.SessionID != nil || kind == "summary" || strings.HasPrefix(kind, "file-history-")):
		return claudeCodeFormat
	case e.RunType != nil || e.Inputs.Kind() == '{':
		return langSmithFormat
	case e.ResourceSpans != nil || e.Attributes != nil && e.Role == nil:
		return spanFormat
	case kind == "" && e.Role == nil && (e.Input.Kind() == '[' || e.Output.Kind() == '[' || e.Input.Kind() == '"' && e.Response.Kind() == '{'):
		return conversationFormat
	}
	return unknownFormat
}

// isRecord reports whether an item of an array is more than a message.
func isRecord(item jsontext.Value) bool {
	var e envelope
	return item.Kind() == '[' || decode(item, &e) == nil && e.format() != unknownFormat
}

func openEnvelope(line []byte) (*envelope, error) {
	e := new(envelope)
	var into any = e
	if jsontext.Value(line).Kind() == '[' {
		into = &e.Messages
	}
	if !utf8.Valid(line) {
		return nil, errors.New("the line is not UTF-8; save the file as UTF-8")
	} else if hasTooManyItems(line) {
		return nil, fmt.Errorf("its lists have more than the limit of %d items; split the transcript", maxItems)
	}
	return e, decode(line, into)
}

// strayCall finds a call in any common format, but not one that some text quotes.
var strayCall = lazy.Regexp(`(?i)"(tool_?calls|function_?call|tool_?use|tool_?invocations)"\s*:\s*(\[\s*)?\{|"type"\s*:\s*"(tool[_-]use|(tool|function)[_-]call)"`)

// readConversation reads a record that is a whole conversation, perhaps with the response to it.
func readConversation(e *envelope, line []byte, earlier *responseChains) (t *Transcript, err error) {
	if e.Messages == nil && e.Request.Kind() == '{' {
		var request struct {
			Messages []jsontext.Value `json:"messages"`
		}
		if err := decode(e.Request, &request); err != nil {
			return nil, fmt.Errorf("request: %w", err)
		}
		e.Messages = request.Messages
	}
	switch {
	case e.Messages != nil:
		t, err = readChat(e)
	case e.format() != unknownFormat:
		t, err = earlier.read(e, line)
	default:
		err = errNoMessages
	}
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(t.Turns, func(turn Turn) bool { return len(turn.Calls) > 0 }) {
		if t.Orphans > 0 {
			return nil, errors.New("it has results of tools, but their calls can't be found; " + formats)
		} else if strayCall().Match(line) {
			return nil, errUnread
		}
	}
	if len(e.Input) > 0 && (e.Messages != nil || e.Request != nil) {
		t.Input, err = value.Parse(e.Input)
		if err != nil {
			return nil, fmt.Errorf("input: %w", err)
		}
	}
	return t, nil
}

var errNoMessages = errors.New("it has no messages; " + shape + ", or " + formats)

// responseName matches the fields in which a logger may have put the model's response.
var responseName = lazy.Regexp(`(?i)resp|reply|output|completion|body`)

func readChat(e *envelope) (*Transcript, error) {
	messages, err := readMessages(e.Messages)
	if err != nil {
		return nil, err
	}
	response, err := e.messages(true)
	if err != nil {
		return nil, fmt.Errorf("the response: %w", err)
	}
	for name, other := range e.Others {
		if len(response) == 0 && responseName().MatchString(name) && callMark().Match(other) {
			return nil, fmt.Errorf("%s: %w", text.Clip(name, 40), errUnread)
		}
	}
	t, err := build(messages, response)
	if err != nil {
		return nil, err
	}
	t.logged = len(response) > 0 || e.Request.Kind() == '{' && e.Response != nil
	t.replied = saysSomething(response)
	return t, nil
}

// saysSomething reports whether a response has text or a call.
func saysSomething(response []message) bool {
	return slices.ContainsFunc(response, func(m message) bool {
		var b builder
		m.Role = cmp.Or(m.Role, string(Assistant))
		return b.add(0, &m) == nil && len(b.turns) > 0
	})
}

func build(messages, response []message) (*Transcript, error) {
	var b builder
	for i := range messages {
		if err := b.add(i, &messages[i]); err != nil {
			return nil, fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	if err := b.addReply(messages, response); err != nil {
		return nil, fmt.Errorf("the response: %w", err)
	}
	t := &Transcript{Orphans: b.pairs.finish(), unread: b.unread}
	t.Turns = joinCalls(b.turns)
	return t, nil
}

// maxItems bounds memory: a message or a block takes 300 bytes, however short its text.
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
