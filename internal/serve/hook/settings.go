package hook

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
)

// blockOnFailure follows the command, for the failures that pawl can't answer itself: it is
// missing, or it is killed. Codex blocks only if something is written to standard error.
const blockOnFailure = ` || sh -c 'echo "pawl: the hook failed, so this is blocked" >&2; exit 2'`

// Settings gives a client's settings with a hook's command in them, in place of any that it put
// there before. existing may be empty. timeout is the hook's own, which the client's must exceed.
func Settings(client Client, existing []byte, command string, timeout time.Duration) ([]byte, error) {
	var settings struct {
		Others jsontext.Value   `json:",embed"` //nolint:staticcheck // It does not know this package's options.
		Hooks  map[string][]any `json:"hooks"`
	}
	if len(bytes.TrimSpace(existing)) > 0 {
		if err := value.Unmarshal(existing, &settings); err != nil {
			return nil, fmt.Errorf("it does not hold a client's settings in JSON: %w", err)
		}
	}
	if settings.Hooks == nil {
		settings.Hooks = map[string][]any{}
	}
	handler := map[string]any{"type": "command", "command": command + blockOnFailure, "timeout": int64(3 * max(timeout, time.Second) / time.Second)}
	events := []string{sessionStarts, userPrompts, callProposed, callEnded}
	if client == Claude {
		handler["onFailure"], events = "block", append(events, callFailed)
	}
	for _, event := range events {
		others := slices.DeleteFunc(settings.Hooks[event], isPawls)
		settings.Hooks[event] = append(others, map[string]any{"hooks": []any{handler}})
	}
	written, err := json.Marshal(settings, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(written, '\n'), err
}

// isPawls reports whether a group of hooks is one that [Settings] wrote.
func isPawls(group any) bool {
	fields, _ := group.(map[string]any)
	handlers, _ := fields["hooks"].([]any)
	if len(handlers) != 1 {
		return false
	}
	handler, _ := handlers[0].(map[string]any)
	command, _ := handler["command"].(string)
	return strings.HasSuffix(command, blockOnFailure)
}
