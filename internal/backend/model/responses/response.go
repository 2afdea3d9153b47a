package responses

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	completed  = "completed"
	incomplete = "incomplete"
)

// stops is keyed by a response's status, or by why it is incomplete.
var stops = wire.Stops{
	completed:           model.Done,
	incomplete:          model.CutOff,
	"max_output_tokens": model.CutOff,
	"content_filter":    model.Refused,
	"failed":            model.Failed,
	"cancelled":         model.Failed,
}

type outputItem = wire.Raw[struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Status  string `json:"status"`
	Phase   string `json:"phase"`
	Content []struct {
		Text    wire.Text `json:"text"`
		Refusal string    `json:"refusal"`
	} `json:"content"`
	CallID    wire.Text      `json:"call_id"`
	Name      wire.Text      `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Encrypted string         `json:"encrypted_content"`
}]

type response struct {
	threaded bool
	author   string
	// cutAt, if set, is the count of tokens at which a reply is cut off whatever its
	// status: llama.cpp calls every reply completed.
	cutAt int64

	Status     string       `json:"status"`
	Output     []outputItem `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
	Usage struct {
		Input  float64          `json:"input_tokens"`
		Output float64          `json:"output_tokens"`
		Total  float64          `json:"total_tokens"`
		Cache  wire.CacheCounts `json:"input_tokens_details"`
	} `json:"usage"`
}

func (r *response) Reply() model.Reply {
	u := r.Usage
	usage := wire.Counts{Input: u.Input, Output: u.Output, Total: u.Total, CacheRead: u.Cache.Read, CacheWritten: u.Cache.Written}.Usage()
	if r.Output == nil && r.Status == "" {
		return model.Reply{Usage: usage}
	}
	content, refusal := r.content()
	var thinking *wire.Thinking
	if slices.ContainsFunc(content.Slots(), func(s wire.Slot) bool { return s.Thought != nil || s.Phase != "" }) {
		thinking = &wire.Thinking{By: r.author, Slots: content.Slots()}
	}
	reply := stops.Reply(r.reason(), usage, content, thinking)
	if refusal != "" {
		return wire.Refusal(reply, refusal)
	}
	if reply.Stop == model.Failed && r.Error.Message != "" {
		reply.Error += ": " + r.Error.Message
	}
	return reply
}

func (r *response) reason() string {
	switch {
	case r.Status == incomplete:
		return cmp.Or(r.Incomplete.Reason, incomplete)
	case r.Status == completed && r.has(func(i outputItem) bool { return i.Value.Status == incomplete }):
		return incomplete
	case r.Status == completed && r.cutAt > 0 && wire.Tokens(r.Usage.Output) == r.cutAt:
		return "max_output_tokens"
	}
	return r.Status
}

func (r *response) has(test func(outputItem) bool) bool { return slices.ContainsFunc(r.Output, test) }

func (r *response) content() (content *wire.Content, refusal string) {
	// The server would look in its store for reasoning that is not encrypted, and
	// for the reasoning that belongs to an item's id. Neither can go back then.
	stateless := !r.has(func(i outputItem) bool { return i.Value.Type == "reasoning" && i.Value.Encrypted == "" })
	answered := r.has(func(i outputItem) bool { return i.Value.Phase == "final_answer" })
	content = &wire.Content{Threaded: r.threaded}
	for _, output := range r.Output {
		i := output.Value
		label := wire.Label{Phase: i.Phase}
		if stateless {
			label.Item = i.ID
		}
		switch {
		// Commentary is no part of an answer, and would spoil one that is JSON.
		case i.Type == "reasoning", i.Phase == "commentary" && answered:
			if stateless {
				content.AddThought(output.JSON)
			}
		case i.Type == "function_call":
			content.AddCall(i.CallID, i.Name, wire.QuotedArgs(i.Arguments), label)
		case i.Type == "message":
			for _, part := range i.Content {
				refusal += part.Refusal
				content.AddText(part.Text, label)
				label.Item = "" // An id may appear only once.
			}
		}
	}
	return content, refusal
}
