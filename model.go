package pawl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/effect/model"
)

// Model answers one request. It should not retry: the machine does that, within
// its budget. Its reply is checked like any other model's.
type Model func(ctx context.Context, request Request) (Reply, error)

// Request is all that a model receives.
type Request struct {
	// Instructions is the state's constant text.
	Instructions string
	// Messages are the state's thread, or else its `see` as one message. A retry adds
	// the reply that could not be used, and a message that says why.
	Messages []Message
	// Tools are those that the reply may propose to call.
	Tools []Tool
	// Output is the JSON Schema of a reply without calls, or nil for text.
	Output []byte
	// MaxTokens is the most that the reply may use.
	MaxTokens int64
	// ReasoningEffort and Temperature are the state's, as written, or empty if it sets none.
	ReasoningEffort, Temperature string
}

// Message is one turn of a conversation.
type Message struct {
	// Role is "user" for what a state sees, "assistant" for a reply, and "tool" for
	// what became of a call.
	Role string
	Text string
	// Files are the images and PDFs that a state attaches or a call gave, with their content.
	Files []File
	// Calls are those that a reply proposed.
	Calls []ProposedCall
	// CallID and IsError are a "tool" message's.
	CallID  string
	IsError bool
}

// Tool is one that a model is offered.
type Tool struct {
	Name, Description string
	// Args is the JSON Schema of its arguments.
	Args []byte
}

// ProposedCall is a call that a model asks for.
type ProposedCall struct {
	// ID may be left empty in a [Reply].
	ID, Name string
	// Args is the text of a JSON object.
	Args string
}

// Reply is a model's answer.
type Reply struct {
	Text  string
	Calls []ProposedCall
	// CutOff says that a limit ended the reply early, so that none of it is used.
	CutOff bool
	// The tokens are charged to the run's budget, even beside an error.
	InputTokens, OutputTokens int64
}

// modelOpener opens a program's own models by name, and any other through its provider.
func modelOpener(own map[string]Model) func(model.Ref, func(string) string) (model.Model, error) {
	return func(ref model.Ref, getenv func(string) string) (model.Model, error) {
		if ask := own[ref.Name]; ask != nil {
			return ownModel{ask}, nil
		}
		return provider.Open(ref, getenv)
	}
}

type ownModel struct{ ask Model }

func (m ownModel) Ask(ctx context.Context, request model.Request) (out model.Reply) {
	defer func() {
		if p := recover(); p != nil {
			out = model.Reply{Stop: model.Failed, Error: strings.ToValidUTF8(fmt.Sprint("the model panicked: ", p), "\uFFFD")}
		}
	}()
	public := publicRequest(request)
	if err := loadFiles(public.Messages, request.CopyFile); err != nil {
		return model.Reply{Stop: model.Failed, Error: err.Error()}
	}
	reply, err := m.ask(ctx, public)
	out = model.Reply{Usage: model.Usage{Input: reply.InputTokens, Output: reply.OutputTokens}}
	notUnicode := !utf8.ValidString(reply.Text) || slices.ContainsFunc(reply.Calls, func(c ProposedCall) bool {
		return !utf8.ValidString(c.ID) || !utf8.ValidString(c.Name) || !utf8.ValidString(c.Args)
	})
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		out.Stop = model.TimedOut
	case err != nil:
		out.Stop, out.Error = model.Failed, strings.ToValidUTF8(err.Error(), "\uFFFD")
	case notUnicode:
		out.Stop, out.Error = model.Malformed, "it is not UTF-8"
	case reply.CutOff:
		out.Stop, out.Text = model.CutOff, reply.Text
	default:
		out.Stop, out.Text = model.Done, reply.Text
		for _, c := range reply.Calls {
			out.Calls = append(out.Calls, model.Call(c))
		}
	}
	return out
}

func publicRequest(r model.Request) Request {
	out := Request{Instructions: r.Instructions, Output: slices.Clone(r.Output), MaxTokens: r.MaxTokens, ReasoningEffort: r.Effort, Temperature: r.Temperature}
	if r.See != nil || r.Files != nil {
		out.Messages = []Message{{Role: string(model.User), Text: string(r.See), Files: slices.Clone(r.Files)}}
	}
	for _, m := range slices.Concat(r.Thread, r.Correction) {
		message := Message{Role: string(m.Role), Text: m.Text, Files: slices.Clone(m.Files), IsError: m.IsError}
		if m.Call != nil {
			message.CallID = m.Call.ID
		}
		for _, c := range m.Calls {
			message.Calls = append(message.Calls, ProposedCall(c))
		}
		out.Messages = append(out.Messages, message)
	}
	for _, t := range r.Tools {
		out.Tools = append(out.Tools, Tool(t))
	}
	return out
}
