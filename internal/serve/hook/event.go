package hook

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// maxEventBytes leaves room for a large file, which a call may write or a result may hold.
const maxEventBytes = 64 << 20

// The events that pawl acts on. Codex has no callFailed.
const (
	sessionStarts = "SessionStart"
	userPrompts   = "UserPromptSubmit"
	callProposed  = "PreToolUse"
	callEnded     = "PostToolUse"
	callFailed    = "PostToolUseFailure"
)

// Event is what a client tells a hook. Both clients use these names.
type Event struct {
	Name    string `json:"hook_event_name"`
	Session string `json:"session_id"`
	Dir     string `json:"cwd"`
	Prompt  string `json:"prompt"`

	Tool   string `json:"tool_name"`
	CallID string `json:"tool_use_id"`
	Input  any    `json:"tool_input"`
	// Response is read only if it is to be recorded.
	Response jsontext.Value `json:"tool_response"`
	Error    any            `json:"error"`
}

// lenient lets a lone surrogate, which a client in JavaScript may send, become U+FFFD.
var lenient = jsontext.AllowInvalidUTF8(true)

// ReadEvent reads one event. It gives nil for a kind that pawl has nothing to do with.
func ReadEvent(r io.Reader) (*Event, error) {
	data, err := text.ReadAll(r, maxEventBytes)
	if err != nil {
		return nil, fmt.Errorf("the event can't be read: %w", err)
	}
	var e Event
	if err := value.Unmarshal(data, &e, lenient); err != nil {
		return nil, fmt.Errorf("standard input is not a hook's event in JSON: %w", err)
	}
	switch e.Name {
	case "":
		return nil, errors.New("the event has no hook_event_name")
	case callProposed, callEnded, callFailed:
		if e.Tool == "" {
			return nil, errors.New("the event has no tool_name")
		}
	case sessionStarts, userPrompts:
	default:
		return nil, nil
	}
	if e.Session == "" {
		return nil, errors.New("the event has no session_id")
	} else if !filepath.IsAbs(e.Dir) {
		return nil, errors.New("the event's cwd is not an absolute path")
	}
	return &e, nil
}

// Answer is a hook's objection, in the form that both clients read. With no objection there is
// no answer, since `allow` would skip the client's own prompts.
type Answer struct {
	Output struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	} `json:"hookSpecificOutput"`
}

func answer(decision, reason string) *Answer {
	var a Answer
	a.Output.Event, a.Output.Decision, a.Output.Reason = callProposed, decision, "pawl: "+reason
	return &a
}

// deny stops a call. The model reads the reason.
func deny(reason string) *Answer { return answer("deny", reason) }

// ask has the client ask its user, who alone reads the reason.
func ask(reason string) *Answer { return answer("ask", reason) }
