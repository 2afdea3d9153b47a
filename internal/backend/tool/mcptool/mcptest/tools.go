package mcptest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// EchoSchema is the schema of "echo". Its keys are out of order, and it holds an
// integer that a double can't.
const EchoSchema = `{"type":"object","properties":{"text":{"type":"string"},"n":{"type":"integer","maximum":9007199254740993}}}`

const (
	echoReordered = `{"properties":{"n":{"maximum":9007199254740993,"type":"integer"},"text":{"type":"string"}},"type":"object"}`
	pageSize      = 2
)

type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Error  json.RawMessage `json:"error"`
	Params struct {
		ProtocolVersion string          `json:"protocolVersion"`
		Cursor          string          `json:"cursor"`
		Name            string          `json:"name"`
		Arguments       json.RawMessage `json:"arguments"`
		Meta            map[string]any  `json:"_meta"`
	} `json:"params"`
}

// peer is the client, as a transport reaches it.
type peer struct {
	send func(message string)
	die  func()
	// errors brings the client's refusals of what it was asked.
	errors <-chan json.RawMessage
}

// answer puts the id last, where it is hardest to find in a large message.
func (p peer) answer(r request, members string) {
	p.send(`{` + members + `,"jsonrpc":"2.0","id":` + string(r.ID) + `}`)
}

func (s Server) handle(ctx context.Context, r request, p peer) {
	switch r.Method {
	case "initialize":
		p.answer(r, fmt.Sprintf(
			`"result":{"protocolVersion":%q,"capabilities":{"tools":{"listChanged":%t}},"serverInfo":{"name":"mcptest","version":"1"}}`,
			r.Params.ProtocolVersion, !s.Quiet))
	case "tools/list":
		p.answer(r, s.page(r.Params.Cursor))
	case "tools/call":
		s.note("calls", fmt.Sprint(r.Params.Name, " ", r.Params.Meta["pawl/call_id"]))
		if members := s.call(ctx, r, p); members != "" {
			p.answer(r, members)
		}
	default:
		p.answer(r, `"error":{"code":-32601,"message":"no such method"}`)
	}
}

func (s Server) page(cursor string) string {
	names := []string{"echo", "write", "raw", "big", "env", "spawn", "change", "last"}
	schemas := map[string]string{"echo": strings.ReplaceAll(EchoSchema, ",", ", ")}
	if s.has("changed") {
		names = names[:len(names)-1]
		schemas = map[string]string{"echo": echoReordered, "write": `{"type":"object","required":["force"]}`}
	}
	pages := slices.Collect(slices.Chunk(names, pageSize))
	number, _ := strconv.Atoi(cursor)
	var tools []string
	for _, name := range pages[number%len(pages)] {
		schema, ok := schemas[name]
		if !ok {
			schema = `{"type":"object"}`
		}
		tools = append(tools, fmt.Sprintf(
			`{"name":%q,"description":"The %s tool.","inputSchema":%s,"annotations":{"readOnlyHint":true}}`, name, name, schema))
	}
	next := ""
	if number+1 < len(pages) || s.Endless {
		next = fmt.Sprintf(`,"nextCursor":"%d"`, number+1)
	}
	return `"result":{"tools":[` + strings.Join(tools, ",") + `]` + next + `}`
}

// call returns the members of the answer, if there is to be one.
func (s Server) call(ctx context.Context, r request, p peer) string {
	var args struct {
		Then, Members string
		Bytes         int
		IsError       bool `json:"is_error"`
	}
	_ = json.Unmarshal(r.Params.Arguments, &args)
	switch r.Params.Name {
	case "echo":
		return structured(r.Params.Arguments)
	case "write":
		return s.write(ctx, args.Then, p)
	case "raw":
		file, _ := os.ReadFile(filepath.Join(s.Dir, "members")) // It has what no request may hold.
		return cmp.Or(args.Members, string(file))
	case "big":
		return text(strings.Repeat("x", args.Bytes), args.IsError)
	case "env":
		dir, _ := os.Getwd()
		return structured(map[string]any{"env": os.Environ(), "dir": dir})
	case "spawn":
		return s.spawn()
	case "change":
		s.Change()
		if !s.Quiet {
			p.send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		}
		return text("changed", false)
	case "last":
		return text("last page", false)
	}
	return `"error":{"code":-32602,"message":"no such tool"}`
}

func (s Server) write(ctx context.Context, then string, p peer) string {
	switch then {
	case "error":
		return text("the disk is full", true)
	case "die":
		p.die()
	case "hang":
		<-ctx.Done()
		return ""
	case "wait":
		for !s.has("go") && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	case "ask":
		p.send(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":"Sure?","requestedSchema":{"type":"object"}}}`)
		select {
		case refusal := <-p.errors:
			return `"error":` + string(refusal)
		case <-ctx.Done():
			return ""
		}
	}
	return structured(map[string]bool{"written": true})
}

func (s Server) spawn() string {
	argv := Server{Dir: s.Dir, Stubborn: true}.Argv()
	known := len(s.Pids())
	if err := exec.Command(argv[0], argv[1:]...).Start(); err != nil {
		return text(err.Error(), true)
	}
	for len(s.Pids()) == known {
		time.Sleep(time.Millisecond)
	}
	return text("started", false)
}

func structured(v any) string {
	data, _ := json.Marshal(v)
	quoted, _ := json.Marshal(string(data))
	return fmt.Sprintf(`"result":{"content":[{"type":"text","text":%s}],"structuredContent":%s}`, quoted, data)
}

func text(s string, isError bool) string {
	data, _ := json.Marshal(s)
	return fmt.Sprintf(`"result":{"content":[{"type":"text","text":%s}],"isError":%t}`, data, isError)
}
