package runner

import (
	"strings"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
)

// maxLogBytes is how much of the end of a tool's log is recorded.
const maxLogBytes = 2000

// forCaller keeps what the tool gave if a model or an agent is to read it. They can read
// JSON that no value holds, so such a result is not lost: rules see it as text.
func forCaller(e core.Effect, r tool.Result) tool.Result {
	switch {
	case r.Raw == nil:
	case !e.Proposed:
		r.Raw = nil
	case !r.Raw.Fits(e.Tool.MaxOutputBytes):
		r.Raw, r.Value, r.Unfit = nil, nil, capture.TooLarge(e.Tool.MaxOutputBytes)
	case r.Unfit != "":
		r.Value, r.Unfit = r.Raw.Value(), ""
	}
	return r
}

// recordable takes the secrets out of a result, and shortens its log. The secrets go
// first, because one that had been cut in half would not be recognised.
func recordable(secrets *secret.Set, r tool.Result) tool.Result {
	r.Value = secrets.Value(r.Value)
	if r.Raw != nil {
		r.Raw = hideInRaw(secrets, *r.Raw, r.Value)
	}
	r.Unfit, r.Error = secrets.Text(r.Unfit), secrets.Text(r.Error)
	log := strings.TrimSpace(secrets.Text(r.Log))
	if len(log) > maxLogBytes {
		log = "…" + log[len(log)-maxLogBytes:]
	}
	r.Log = strings.ToValidUTF8(log, "\uFFFD")
	return r
}

// hideInRaw gives nil if a secret shows only once the result is parsed, as one that is spread
// over several blocks does. The caller then gets view, the value with its secrets hidden.
func hideInRaw(secrets *secret.Set, raw tool.Raw, view any) *tool.Raw {
	raw.Text, raw.MCP, raw.MCPError = secrets.Output(raw.Text), secrets.JSON(raw.MCP), secrets.JSON(raw.MCPError)
	words, parsed := raw.Words(), raw.Value()
	raw.HoldsValue = value.Equal(parsed, view)
	if secrets.Text(words) != words || !raw.HoldsValue && !value.Equal(secrets.Value(parsed), parsed) {
		return nil
	}
	return &raw
}
