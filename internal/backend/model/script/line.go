package script

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	example         = `write {"output": …}, {"text": "…"} or {"calls": […]} on one line`
	longestKeyShown = 60
)

var (
	lineKeys    = []string{"output", "text", "calls", "state", "usage"}
	lenient     = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB; shorten the reply", maxLineBytes>>20)
)

// line is one scripted reply.
type line struct {
	state string // or "", for any state
	reply model.Reply
	// plain is the text for a state with no schema, where an output that is a
	// string needs no quotes.
	plain string
}

func (l line) answer(request model.Request) model.Reply {
	if request.Output == nil {
		l.reply.Text = l.plain
	}
	l.reply.Calls = slices.Clone(l.reply.Calls) // Runs share the script.
	return l.reply
}

func parseLine(data []byte) (line, error) {
	fields, err := members(data, lineKeys)
	if err != nil {
		return line{}, err
	}
	var l line
	if state := fields["state"]; state != nil && (json.Unmarshal(state, &l.state) != nil || l.state == "") {
		return line{}, errors.New(`"state" must be the name of a state, in quotes`)
	}
	if usage := fields["usage"]; usage != nil {
		err := json.Unmarshal(usage, &l.reply.Usage, json.RejectUnknownMembers(true))
		if u := l.reply.Usage; err != nil || min(u.Input-u.CacheRead-u.CacheWritten, u.Output, u.CacheRead, u.CacheWritten) < 0 {
			return line{}, errors.New(`"usage" must count tokens in whole numbers from 0, like {"input": 120, "output": 15}`)
		}
	}
	output, said, calls := fields["output"], fields["text"], fields["calls"]
	switch {
	case output == nil && said == nil && calls == nil:
		return line{}, errors.New("the line has no reply; " + example)
	case output != nil && said != nil:
		return line{}, errors.New(`the line has both "output" and "text"; keep one`)
	case output != nil && calls != nil:
		return line{}, errors.New(`the line has both "output" and "calls"; use "text" for what is said beside calls`)
	case said != nil && said.Kind() != '"':
		return line{}, errors.New(`"text" must be a string; use "output" for any other value`)
	case said != nil:
		l.setOutput(said)
		l.reply.Text = l.plain
	case output != nil:
		l.setOutput(output)
	}
	if calls != nil {
		if l.reply.Calls, err = parseCalls(calls); err != nil {
			return line{}, err
		}
	}
	l.reply.Stop = model.Done
	if !jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)) {
		l.plain, l.reply = "", model.Reply{Stop: model.Malformed, Usage: l.reply.Usage, Error: "the reply is not Unicode: it has a lone surrogate"}
	}
	return l, nil
}

// setOutput makes v the reply, byte for byte: like any model's, it is for the core to judge.
func (l *line) setOutput(v jsontext.Value) {
	l.reply.Text = string(v)
	if v.Kind() != '"' || json.Unmarshal(v, &l.plain) != nil {
		l.plain = l.reply.Text
	}
}

// members splits an object into the values of the known keys, as they are written.
func members(data []byte, known []string) (map[string]jsontext.Value, error) {
	switch {
	case len(data) > maxLineBytes:
		return nil, errLongLine
	case !utf8.Valid(data):
		return nil, errors.New("the line is not UTF-8; save the file as UTF-8")
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), lenient)
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, errors.New("the line is not a JSON object; " + example)
	}
	fields := map[string]jsontext.Value{}
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, notJSON(err)
		}
		if token.Kind() == '}' {
			break
		}
		key := token.String()
		if err := checkKey(key, known, fields); err != nil {
			return nil, err
		}
		v, err := dec.ReadValue()
		if err != nil {
			return nil, notJSON(err)
		}
		fields[key] = v.Clone()
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the reply; write one object a line, with no comma after it")
	}
	return fields, nil
}

func checkKey(key string, known []string, seen map[string]jsontext.Value) error {
	switch {
	case seen[key] != nil:
		return fmt.Errorf("the key %q is repeated; keep one", key)
	case !slices.Contains(known, key):
		return fmt.Errorf("unknown key %q%s", text.Clip(key, longestKeyShown), text.Hint(key, known))
	}
	return nil
}

func notJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = syntax.Err
	}
	return fmt.Errorf("not valid JSON: %w; %s", err, example)
}
