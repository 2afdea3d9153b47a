package wire

import "github.com/pawl/pawl/internal/model"

// Prompt gives the system text, which may be empty, and the one user message.
// Providers need a user message, so with no data the instructions take its place.
//
// With showSchema the full output schema, if any, follows the instructions. DeepSeek's
// JSON mode needs the word "json" there.
func Prompt(request model.Request, showSchema bool) (system, user string) {
	system = request.Instructions
	if showSchema && request.Output != nil {
		system += "\n\nReply with one json value and nothing else. It must fit this JSON Schema:\n" + string(request.Output)
	}
	if request.See == nil {
		return "", system
	}
	return system, string(request.See)
}
