package wire

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

// These are put into a thread that a provider would refuse as it is.
const (
	opening      = "Begin."
	continuation = "Continue."
	nothing      = "(empty)"
	invalidName  = "invalid_name"
	invalidArgs  = "invalid_arguments"
)

var legalName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Prompt gives the system text, which may be empty, and messages that every
// provider accepts. Providers need a user message, so with neither data nor a
// thread the instructions take its place.
//
// With showSchema the full output schema, if any, follows the instructions. DeepSeek's
// JSON mode needs the word "json" there.
func Prompt(request model.Request, showSchema bool) (system string, messages []model.Message) {
	system = request.Instructions
	if showSchema && request.Output != nil {
		lead := "Reply"
		if len(request.Tools) > 0 {
			lead = "When you call no tool, reply"
		}
		system += "\n\n" + lead + " with one json value and nothing else. It must fit this JSON Schema:\n" + string(request.Output)
	}
	messages = request.Thread
	switch {
	case len(messages) == 0 && (request.See != nil || request.Files != nil):
		messages = []model.Message{{Role: model.User, Text: string(request.See), Files: request.Files}}
	case len(messages) == 0 && !request.Threaded:
		system, messages = "", []model.Message{user(system)}
	}
	return system, makeSendable(append(slices.Clip(messages), request.Correction...))
}

func user(text string) model.Message { return model.Message{Role: model.User, Text: text} }

// makeSendable adds a user's turn wherever a reply would otherwise answer nothing. What
// it makes of a message depends only on those before it, so a thread that grows keeps
// its prefix, to which thinking and caches are bound.
func makeSendable(thread []model.Message) []model.Message {
	messages := make([]model.Message, 0, len(thread)+2)
	addUserTurn := func() {
		if len(messages) == 0 {
			messages = append(messages, user(opening))
		} else if messages[len(messages)-1].Role == model.Assistant {
			messages = append(messages, user(continuation))
		}
	}
	for _, m := range thread {
		if m.Role == model.Assistant {
			addUserTurn()
		}
		if last := len(messages) - 1; m.Role == model.User && last >= 0 && messages[last].Role == model.User && messages[last].Text == "" {
			// A state's files and its data are one turn, since some models refuse two of the user's in a row.
			m.Files, messages = slices.Concat(messages[last].Files, m.Files), messages[:last]
		}
		if isBlank(m.Text) && len(m.Calls) == 0 && (m.Role != model.User || len(m.Files) == 0) {
			m.Text = nothing
		}
		if m.Call != nil {
			m.Call = &model.Call{ID: m.Call.ID, Name: sendableName(m.Call.Name)}
		}
		calls := make([]model.Call, len(m.Calls))
		for i, call := range m.Calls {
			calls[i] = model.Call{ID: call.ID, Name: sendableName(call.Name), Args: sendableArgs(call.Args)}
		}
		m.Calls = calls
		messages = append(messages, m)
	}
	addUserTurn()
	return messages
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func sendableName(name string) string {
	if legalName.MatchString(name) {
		return name
	}
	return invalidName
}

// sendableArgs quotes bad arguments inside an object, so the model can see its mistake.
func sendableArgs(args string) string {
	switch {
	case isBlank(args):
		return "{}"
	case plainObject(args):
		return args
	}
	return string(value.Canonical(map[string]any{invalidArgs: strings.ToValidUTF8(args, "\uFFFD")}))
}

// plainObject reports whether args is one JSON object that any server can decode.
func plainObject(args string) bool {
	dec := jsontext.NewDecoder(strings.NewReader(args))
	if dec.PeekKind() != '{' {
		return false
	}
	for ok := true; ok; ok = dec.StackDepth() > 0 {
		token, err := dec.ReadToken()
		if err == nil && token.Kind() == '0' {
			_, err = strconv.ParseFloat(token.String(), 64)
		}
		if err != nil || dec.StackDepth() > value.MaxDepth {
			return false
		}
	}
	_, err := dec.ReadToken()
	return errors.Is(err, io.EOF)
}
