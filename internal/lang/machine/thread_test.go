package machine

import "testing"

func TestAnActStateHasEveryToolOfItsThread(t *testing.T) {
	m := load(t, fixture(t, "agent"))
	var tools []string
	for _, tool := range m.States["work"].Tools {
		tools = append(tools, tool.Name)
	}
	expect(t, tools, "[pay read_file close]", m.States["work"].Concurrency, 1,
		m.States["think"].Question.MaxCalls, 2, m.States["finish"].Question.MaxCalls, 100)
}

func TestAnOfferLeavesOutBoundArguments(t *testing.T) {
	m := load(t, fixture(t, "agent"))
	expect(t,
		string(m.Tools["pay"].Offer(nil)), `{"type":"object","required":["cents"],"properties":{"cents":{"type":"integer"}}}`,
		m.Tools["pay"].Args.Check(map[string]any{"cents": int64(1)}) != nil, true,
		string(m.Tools["close"].Offer(nil)), `{"type":"object"}`,
		string(m.Tools["close"].Offer(tree(t, "{required: [id]}"))), `{"required":["id"],"type":"object"}`)
}

func TestMistakesInThreads(t *testing.T) {
	expectMistakes(t, "agent", []mistake{
		{"act: chat", "act: chta", `did you mean "chat"?`},
		{"    thread: chat\n", "", "add `thread: NAME`"},
		{"[pay, read_file]", "[pay, pay]", "lists pay twice"},
		{"[pay, read_file]", "[pya]", `did you mean "pay"?`},
		{"    tools: [pay, read_file]\n", "", "max_calls does nothing without tools"},
		{"max_calls: 2", "max_calls: 0", "max_calls"},
		{"next: done, catch: work", "choose: [done]", "can't choose a state"},
	})
	expect(t, problems(t, edited(t, "agent", "  close:", "  tickets.close:", "[close,", "[tickets.close,"))[0].Message,
		`a model can't be offered "tickets.close"; name the tool with 1 to 64 letters, digits, _ and -`,
		problems(t, edited(t, "agent", "act: chat", "act: aside", "thread: chat, tools: [close, pay]", "thread: aside"))[0].Message,
		"no state offers tools on the thread aside; add `tools` to one that asks on it")
}

func TestMCPTools(t *testing.T) {
	m := load(t, fixture(t, "agent"))
	expect(t, m.Tools["read_file"].MCP.Tool, "read_file", m.Tools["read_file"].MCP.Command, "[server ./files]",
		m.Tools["close"].MCP.Tool, "tickets.close", m.Tools["close"].Effect, Write, m.Tools["close"].Headers()[0].Env, "TOKEN")
	expectMistakes(t, "agent", []mistake{
		{"{command: [server, ./files]}", "{tool: read}", "exactly one of command and url"},
		{"tool: tickets.close", "command: [server]", "exactly one of command and url"},
		{"[server, ./files]", "[]", "command"},
		{"[server, ./files]", `[""]`, "command"},
		{"./files]", "./files], headers: {A: b}", "headers go with url"},
		{"https://tickets", "ftp://tickets", "url must be http"},
		{"https://tickets", "https://me:secret@tickets", "with no user"},
		{"  close:\n", "  close:\n    env: [TOKEN]\n", "has no environment"},
		{"{env: TOKEN}", "{env: OPENAI_API_KEY}", "is a model's key"},
	})
}
