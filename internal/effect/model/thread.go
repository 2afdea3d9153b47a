package model

import "github.com/pawl/pawl/internal/data/file"

// Role says who a message is from.
type Role string

// The roles in a thread.
const (
	User      Role = "user"      // what a state lists under `see`, as JSON
	Assistant Role = "assistant" // a reply
	Observer  Role = "tool"      // what became of one call
)

// Message is one turn of a thread. A reply with calls is followed at once by one
// Observer message for each, in the same order. Nothing else is promised: a thread
// may be empty, begin with a reply or end with one.
type Message struct {
	Role Role
	Text string
	// Files are those that a state attaches, in a User message that has no Text, or that a call gave.
	Files []file.File

	// These fields are a reply's. Within a thread, each call's ID is distinct and is 1 to 40
	// letters, digits, _ and -. Its Name and Args are as the model wrote them.
	// Another provider may have written Thinking.
	Calls    []Call
	Thinking string

	// These fields are an Observer message's.
	Call    *Call
	IsError bool
}

// Call is a call that a model proposes. Nothing about it has been checked.
type Call struct {
	// ID is the provider's, and may be missing or repeated.
	ID   string `json:"id,omitzero"`
	Name string `json:"name"`
	// Args should be a JSON object. It is kept as text, so no digit is lost.
	Args string `json:"args"`
}

// Tool is one that a model is offered.
type Tool struct {
	// Name is 1 to 64 letters, digits, _ and -.
	Name, Description string
	// Args is the JSON Schema of its arguments. One from an MCP server may be of
	// any draft.
	Args []byte
}
