package transcript

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/lazy"
)

// readClaudeCode reads an entry of one of Claude Code's session files. A subagent's entries
// are a session of their own.
func readClaudeCode(data jsontext.Value) ([]piece, error) {
	var entry struct {
		Type      string         `json:"type"`
		ID        string         `json:"uuid"`
		Session   string         `json:"sessionId"`
		Agent     string         `json:"agentId"`
		Sidechain bool           `json:"isSidechain"`
		Meta      bool           `json:"isMeta"`
		Compacted bool           `json:"isCompactSummary"`
		Message   jsontext.Value `json:"message"`
	}
	if err := decode(data, &entry); err != nil {
		return nil, err
	}
	switch entry.Type {
	case string(User), string(Assistant):
	case "progress", "api-request-blob": // These copy messages that are recorded elsewhere.
		return nil, nil
	default:
		if entry.Type != "attachment" && entry.Type != "result" && strayCall().Match(data) {
			return nil, errUnread
		}
		return nil, nil
	}
	m := message{flagsErrors: true}
	if err := decode(entry.Message, &m); err != nil {
		return nil, fmt.Errorf("message: %w", err)
	}
	switch {
	case entry.Meta || entry.Compacted: // The program wrote these in the user's name.
		m = unread
	case m.Role == string(User) && entry.Sidechain: // A subagent's user is the model that started it.
		m.inserted = anyText()
	case m.Role == string(User):
		m.inserted = claudeContext()
	}
	session := fmt.Sprint(entry.Session, " ", entry.Agent, " ", entry.Sidechain)
	return []piece{{key: gatherKey{session: session}, id: entry.ID, output: []message{m}}}, nil
}

const claudeTags = `local-command-std(out|err)|bash-std(out|err)|task-notification|system-reminder|ide_[a-z_]+|teammate-message`

var (
	// claudeContext matches what Claude Code writes in the user's name, such as a command's output. That may
	// quote its own closing tag, so all is taken up to the last one.
	claudeContext = lazy.Regexp(`(?s)<(` + claudeTags + `)[ >](.*</(` + claudeTags + `)>|.*)`)
	anyText       = lazy.Regexp(`(?s).+`)
	// codexContext begins what Codex writes in the user's name.
	codexContext = lazy.Regexp(`^(<(environment_context|user_instructions|turn_aborted)>|# AGENTS\.md instructions)`)
	// codexFailure finds an exit code other than 0 ahead of a command's own output, or a refusal.
	codexFailure = lazy.Regexp(`^((Chunk ID|Wall time): .*\n)*(Process exited with code|Exit code:) -?[1-9]` +
		`|(?s)^\{"output":.*"metadata":\{"exit_code":-?[1-9][^{}]*\}\}$` +
		`|^((Command|Tool call) blocked by|aborted|unsupported call|failed to parse function arguments|[a-z_ ]{1,30} (failed|rejected)\b)`)
)

// readCodex reads an entry of one of Codex's session files. Its events repeat its items, but
// say more surely which calls failed.
func readCodex(kind string, payload jsontext.Value, session int) ([]piece, error) {
	key := gatherKey{session: strconv.Itoa(session)}
	if kind == "event_msg" {
		var event struct {
			Item struct {
				ID     string `json:"id"`
				Status string `json:"status"`
			} `json:"item"`
		}
		if decode(payload, &event) == nil && (event.Item.Status == "failed" || event.Item.Status == "declined") {
			return []piece{{key: key, failedCall: event.Item.ID}}, nil
		}
		return nil, nil
	} else if kind != "response_item" {
		if kind != "compacted" && strayCall().Match(payload) {
			return nil, errUnread
		}
		return nil, nil
	}
	found, err := readMessage(payload)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	m := &found[0]
	if m.Role == string(User) && codexContext().MatchString(looseText(m.Content)) {
		return nil, nil
	} else if m.Role == "tool" && m.IsError == nil {
		m.IsError = new(codexFailure().MatchString(resultOf(m.Content, nil).Text))
	}
	return []piece{{key: key, output: found}}, nil
}

// joinSession makes a conversation of a session's entries.
func joinSession(pieces []piece) (*Transcript, error) {
	var messages []message
	failed := map[string]bool{}
	for _, p := range pieces {
		messages, failed[p.failedCall] = append(messages, p.output...), p.failedCall != ""
	}
	for i := range messages {
		if failed[textOf(messages[i].ToolCallID)] {
			messages[i].IsError = new(true)
		}
	}
	return build(messages, nil)
}
