package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// requestLog logs a conversation that looks and then pays once for each result, a request on each line.
func requestLog(user string, results ...string) (lines []string) {
	history := []string{fmt.Sprintf(`{"role":"user","content":%q}`, user)}
	log := func(response string) {
		lines = append(lines, fmt.Sprintf(`{"messages":[%s],"response":%s}`+"\n", strings.Join(history, ","), response))
	}
	for i, result := range append([]string{"ok"}, results...) {
		tool := "pay"
		if i == 0 {
			tool = "look"
		}
		call := fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"%d","function":{"name":%q,"arguments":{"id":1}}}]}`, i, tool)
		log(call)
		history = append(history, call, fmt.Sprintf(`{"role":"tool","content":%q}`, result))
	}
	log(`{"role":"assistant","content":"done"}`)
	return lines
}

func TestARequestLogCountsEachCallOnce(t *testing.T) {
	limited := []string{", once: args.id", "", "rules:", "limits:\n  few: {tools: [pay], max: 3}\nrules:"}
	a, b := requestLog("a", "ok"), requestLog("b", "ok")
	for name, c := range map[string]struct {
		edits, lines []string
		want         string
	}{
		"a key is taken once":   {nil, a, "allow|allow|"},
		"and stays taken":       {nil, slices.Concat(a, b), "allow|allow||allow|deny:once|"},
		"a failure frees it":    {nil, slices.Concat(requestLog("a", "Error"), b), "allow|allow||allow|allow|"},
		"but only the one time": {nil, slices.Concat(requestLog("a", "Error", "ok"), b), "allow|allow|allow||allow|deny:once|"},
		"interleaved":           {nil, []string{a[0], b[0], a[1], b[1], a[2], b[2]}, "allow|allow|allow|deny:once||"},
		"a limit":               {limited, requestLog("a", "ok", "ok", "ok", "ok"), "allow|allow|allow|allow|deny:few|"},
	} {
		var got []string
		s := summarize(t, auditor(t, c.edits...), strings.NewReader(strings.Join(c.lines, "")), func(r *Report) {
			got = append(got, r.Error+verdicts(r))
		})
		if strings.Join(got, "|") != c.want || s.Unanswered != 0 {
			t.Errorf("%s: got %q with %d unanswered, want %q", name, got, s.Unanswered, c.want)
		}
	}
}
