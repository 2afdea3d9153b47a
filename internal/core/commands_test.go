package core_test

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// commands are the verbs of a transcript. A line is
//
//	[+TIME] [@CHILD] VERB [WORD…] [OPTION=VALUE…] [PAYLOAD]
//
// where +TIME moves the clock, @CHILD picks a descendant, and the payload runs from the first {, [ or " to
// the end. Any input takes pause=true and panic=, and a person's takes by=, roles= and token=true.
var commands = map[string]func(*command) []string{
	"start": func(c *command) []string {
		in := start(c.m, c.value())
		in.Origin.Audit, in.Origin.Dry, in.Origin.Observe = c.flag("audit"), c.flag("dry"), c.flag("observe")
		in.Origin.Semantics = cmp.Or(semantics.Version(c.number("semantics")), semantics.Present)
		return c.give(in)
	},
	"tick": func(c *command) []string { return c.give(core.Input{Kind: core.InputTick}) },
	// With paused=true, the earlier driver has only lost its lease.
	"resume": func(c *command) []string {
		return c.give(core.Input{Kind: core.InputResume, DriverDead: !c.flag("paused")})
	},
	"upgrade": func(c *command) []string { return c.give(*c.run.Upgrade()) },
	"block":   func(c *command) []string { return c.give(core.Input{Kind: core.InputBlock, Note: c.word()}) },
	"move":    func(c *command) []string { return c.give(core.Input{Kind: core.InputMove, Name: c.word()}) },
	"share":   func(c *command) []string { return c.give(core.Input{Kind: core.InputShare, Name: "run"}) },
	// revoke NAME: that person's token no longer holds.
	"revoke": func(c *command) []string {
		c.revoked = append(c.revoked, c.word())
		return nil
	},
	"reply":    reply,
	"calls":    propose,
	"result":   result,
	"propose":  func(c *command) []string { return c.outside(core.InputPropose) },
	"observe":  func(c *command) []string { return c.outside(core.InputObserve) },
	"withdraw": func(c *command) []string { return c.outside(core.InputWithdraw) },
	"answer":   func(c *command) []string { return []string{describeAnswer(c.run.Answer(c.word()))} },
	"data":     func(c *command) []string { return []string{string(value.Canonical(c.run.Data()))} },
	"drive":    driveChild,
	"report":   reportChild,
	"refuse":   refuseChild,
	"stir":     func(c *command) []string { return c.give(core.Input{Kind: core.InputChildReady, ID: c.word()}) },
	"approve": func(c *command) []string {
		return c.decide(core.Input{Kind: core.InputApprove, ID: c.word(), Value: c.value()})
	},
	"reject": func(c *command) []string { return c.decide(core.Input{Kind: core.InputReject, ID: c.word()}) },
	"cancel": func(c *command) []string { return c.decide(core.Input{Kind: core.InputCancel}) },
	"resolve": func(c *command) []string {
		return c.decide(core.Input{Kind: core.InputResolve, ID: c.word(), Outcome: machine.Outcome(c.word()), Value: c.value()})
	},
	"signal": func(c *command) []string {
		return c.decide(core.Input{Kind: core.InputSignal, Name: c.word(), Value: c.value()})
	},
	// taken TOOL KEY: another run takes a `once` key, if it is free.
	"taken": func(c *command) []string {
		claim := core.OnceKey{Tool: c.word(), Key: cmp.Or(c.payload, c.word())}
		c.others[claim] = !c.own[claim]
		return nil
	},
	"spent": func(c *command) []string { return []string{describeFields(c.run.View().Spent)} },
}

// reply [STOP] [TEXT]. Text in quotes is read as Go's, and any other as it stands.
func reply(c *command) []string {
	text, err := strconv.Unquote(c.payload)
	if err != nil {
		text = c.payload
	}
	return c.give(core.Input{Kind: core.InputReply, Reply: &model.Reply{
		Stop: cmp.Or(model.Stop(c.word()), model.Done), Text: text, Error: c.option("error"),
		Usage: model.Usage{
			Input: int64(c.number("in")), Output: int64(c.number("out")),
			CacheRead: int64(c.number("cache_read")), CacheWritten: int64(c.number("cache_written")),
		},
		Permanent: c.flag("permanent"), RetryAfterMS: c.millis(c.option("retry_after")),
	}})
}

// calls [[ID, TOOL, ARGS]…] is a reply that proposes them. ARGS in quotes are text.
func propose(c *command) []string {
	reply := &model.Reply{Stop: model.Done, Text: c.option("text"), Usage: model.Usage{Output: int64(c.number("out"))}}
	for _, item := range c.value().([]any) {
		call := item.([]any)
		reply.Calls = append(reply.Calls, model.Call{ID: value.Text(call[0]), Name: value.Text(call[1]), Args: value.Text(call[2])})
	}
	return c.give(core.Input{Kind: core.InputReply, Reply: reply})
}

// outside gives TICKET TOOL [ARGS] from an outside agent, and adds the answer.
func (c *command) outside(kind core.InputKind) []string {
	in := core.Input{Kind: kind, Ticket: c.word(), Name: c.word(), Args: c.payload, Unwatched: c.flag("unwatched")}
	return append(c.give(in), describeAnswer(c.run.Answer(in.Ticket)))
}

// result ID [END] [JSON]. It is of the call's latest attempt, unless attempt= says.
// With agent=true it is an outside agent's report.
func result(c *command) []string {
	in := core.Input{Kind: core.InputResult, ID: c.word(), Attempt: c.number("attempt")}
	if call := c.witness.calls[in.ID]; call != nil && in.Attempt == 0 {
		in.Attempt = call.attempts
	}
	if c.flag("agent") {
		in.Kind, in.Attempt = core.InputReport, 0
	}
	in.Result = &tool.Result{
		End: cmp.Or(tool.End(c.word()), tool.Answered), Value: c.value(),
		Exit: c.number("exit"), Status: c.number("status"), IsError: c.flag("is_error"),
		Unfit: c.option("unfit"), Log: c.option("log"), RetryAfterMS: c.millis(c.option("retry_after")),
	}
	return c.give(in)
}

// command is one line, whose words and options are taken as they are read.
type command struct {
	*world
	words   []string
	options map[string]string
	payload string
}

func perform(w *world, line string) []string {
	c, head := &command{world: w, options: map[string]string{}}, line
	if at := strings.IndexAny(line, `{["`); at >= 0 {
		head, c.payload = line[:at], line[at:]
	}
	for field := range strings.FieldsSeq(head) {
		if name, v, isOption := strings.Cut(field, "="); isOption {
			c.options[name] = v
		} else if strings.HasPrefix(field, "+") || strings.HasPrefix(field, "-") {
			w.now += c.millis(field)
		} else if id, isChild := strings.CutPrefix(field, "@"); isChild {
			c.world = w.find(id)
		} else {
			c.words = append(c.words, field)
		}
	}
	do := commands[c.word()]
	if do == nil {
		w.t.Fatalf("%s: no such command", line)
	}
	said := do(c)
	if len(c.words)+len(c.options) > 0 {
		w.t.Fatalf("%s: nothing reads %v %v", line, c.words, c.options)
	}
	return said
}

func (c *command) decide(in core.Input) []string {
	in.By = &core.Person{ID: cmp.Or(c.option("by"), "ann"), Via: core.Asserted}
	if c.flag("token") {
		in.By.Via = core.ByToken
	}
	if roles := c.option("roles"); roles != "" {
		in.By.Roles = strings.Split(roles, ",")
	}
	return c.give(in)
}

func (c *command) give(in core.Input) []string {
	in.Pause, in.Panic = c.flag("pause"), c.option("panic")
	if in.Kind == core.InputResume {
		c.abandonChildren()
	}
	d, err := c.step(in)
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	return append(describe(d), standing(c.run))
}

func (c *command) word() (word string) {
	if len(c.words) > 0 {
		word, c.words = c.words[0], c.words[1:]
	}
	return word
}

func (c *command) option(name string) string {
	defer delete(c.options, name)
	return c.options[name]
}

func (c *command) flag(name string) bool { return c.option(name) == "true" }

func (c *command) number(name string) int {
	n, err := strconv.Atoi(cmp.Or(c.option(name), "0"))
	c.check(err)
	return n
}

func (c *command) millis(text string) int64 {
	d, err := time.ParseDuration(cmp.Or(text, "0"))
	c.check(err)
	return d.Milliseconds()
}

func (c *command) value() any {
	v, err := value.Parse([]byte(cmp.Or(c.payload, "null")))
	c.check(err)
	return v
}

func (c *command) check(err error) {
	if err != nil {
		c.t.Fatalf("%v", err)
	}
}
