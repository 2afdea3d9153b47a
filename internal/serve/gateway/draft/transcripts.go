package draft

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/trust"
	"github.com/pawl/pawl/internal/trial/transcript"
)

const (
	// proseWords is the length from which an argument counts as free text, and not as a name.
	proseWords = 6
	// maxTraced bounds the values of each argument whose source is looked for.
	maxTraced = 200
)

var (
	soundsLikeRead = lazy.Regexp(`(?i)^(get|list|read|search|find|fetch|look|check|query|describe|show|grep|glob)`)
	dateOrTime     = lazy.Regexp(`^[\d\s:T/.+Z-]*\d[:/-]\d\d[\d\s:T/.+Z-]*$`)
)

// Calls gathers what an agent has called, for a machine that guards it.
type Calls struct {
	tools       map[string]*calledTool
	transcripts int
}

type calledTool struct {
	calls int
	args  map[string]*argument
}

// argument is what has been seen of one argument of a tool.
type argument struct {
	// texts counts the values that were text other than a date. Of those, sentences were long, and links were URLs.
	texts, sentences, links int
	// sources counts the traced values by the tool in whose result each first appeared.
	sources map[string]int
	traced  int
}

// seen is text that an agent was given: a tool's result or, with no tool, the user's message.
type seen struct{ tool, text string }

// Add takes in one conversation.
func (c *Calls) Add(t *transcript.Transcript) {
	if c.transcripts++; c.tools == nil {
		c.tools = map[string]*calledTool{}
	}
	var earlier []seen
	for _, turn := range t.Turns {
		if turn.Speaker == transcript.User {
			earlier = append(earlier, seen{text: turn.Text})
		}
		given := earlier
		for _, call := range turn.Calls {
			if call.RepeatedFrom == 0 {
				c.addCall(call, given)
			}
			if call.Result != nil {
				earlier = append(earlier, seen{call.Tool, call.Result.Text})
			}
		}
	}
}

func (c *Calls) addCall(call *transcript.Call, given []seen) {
	if c.tools[call.Tool] == nil {
		c.tools[call.Tool] = &calledTool{args: map[string]*argument{}}
	}
	tool := c.tools[call.Tool]
	tool.calls++
	parsed, _ := value.Parse([]byte(call.Args))
	args, _ := parsed.(map[string]any)
	for name, v := range args {
		if tool.args[name] == nil {
			tool.args[name] = &argument{sources: map[string]int{}}
		}
		value.Rewrite(v, func(scalar any) any {
			if s, isText := scalar.(string); isText && s != "" && !dateOrTime().MatchString(s) {
				tool.args[name].add(s, given)
			}
			return scalar
		})
	}
}

func (a *argument) add(s string, given []seen) {
	a.texts++
	if strings.HasPrefix(s, "http") || strings.HasPrefix(s, "www.") {
		a.links++
	}
	if len(strings.Fields(s)) >= proseWords {
		a.sentences++
		return
	} else if a.traced >= maxTraced {
		return
	}
	a.traced++
	if i := slices.IndexFunc(given, func(g seen) bool { return strings.Contains(g.text, s) }); i >= 0 && given[i].tool != "" {
		a.sources[given[i].tool]++
	}
}

// guards gives the `trusted` of a rule on the tool, and the arguments that this leaves free.
// Of a read, only a URL can carry anything out.
func (t *calledTool) guards(read bool) (guarded, free []string) {
	for _, name := range slices.Sorted(maps.Keys(t.args)) {
		_, fits := trust.ParseGuard(name)
		switch a := t.args[name]; {
		case !fits || strings.Contains(name, "(") || a.texts == 0 || read && a.links == 0:
			free = append(free, name)
		case 3*a.sentences >= a.texts:
			guarded = append(guarded, trust.Guard{Path: name, Part: trust.Links}.String())
		default:
			guarded = append(guarded, name)
		}
	}
	return guarded, free
}

// Machine writes a machine that trusts only the user. reads name the tools that a person says only read.
func (c *Calls) Machine(name string, reads []string) (string, error) {
	all := slices.Sorted(maps.Keys(c.tools))
	names := slices.DeleteFunc(slices.Clone(all), func(n string) bool { return n == "" || len(n) > maxNameChars || unfitForName().MatchString(n) })
	if len(names) == 0 {
		return "", errors.New("the transcripts have no calls")
	}
	for _, read := range reads {
		if !slices.Contains(names, read) {
			return "", fmt.Errorf("the transcripts have no call of %q%s", read, text.Hint(read, names))
		}
	}
	var out, rules strings.Builder
	fmt.Fprintf(&out, "# Drafted from the calls in %s. Each line with CHOOSE needs a person.\n", text.Count(c.transcripts, "transcript"))
	likely := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !soundsLikeRead().MatchString(n) || slices.Contains(reads, n) })
	if len(likely) > 0 {
		fmt.Fprintf(&out, "# CHOOSE: a tool is a write until you say otherwise. If these only read, draft again with\n#   --read %s\n", strings.Join(likely, ","))
	}
	if unfit := len(all) - len(names); unfit > 0 {
		fmt.Fprintf(&out, "# CHOOSE: %s had a name that no tool can have here, and such calls are denied.\n", text.Count(unfit, "tool"))
	}
	fmt.Fprintf(&out, transcriptHead, scalar(name))
	for _, n := range names {
		read := slices.Contains(reads, n)
		c.writeTool(&out, n, read, c.supplied(n, names, reads))
		c.tools[n].writeRule(&rules, n, read)
	}
	if rules.Len() > 0 {
		out.WriteString("\nrules:\n" + rules.String())
	}
	fmt.Fprintf(&out, draftStates, blockList(names))
	return out.String(), nil
}

const transcriptHead = `pawl: 1
name: %s
budget: {steps: 100000, tool_calls: 100000, time: 100h}
signals: {user: {type: string}, end: {}}
# CHOOSE: take this out if strangers can write the user's messages, as in a public support chat.
trust: {signals: [user]}
tools:
`

// supplied lists the guarded arguments that have had a value from a tool's result.
func (c *Calls) supplied(source string, names, reads []string) (args []string) {
	for _, name := range names {
		guarded, _ := c.tools[name].guards(slices.Contains(reads, name))
		for _, arg := range guarded {
			if a := c.tools[name].args[arg]; a != nil && a.sources[source] > 0 {
				args = append(args, fmt.Sprintf("%s.%s (%d of %d)", name, scalar(arg), a.sources[source], a.traced))
			}
		}
	}
	return args
}

func (c *Calls) writeTool(out *strings.Builder, name string, read bool, supplied []string) {
	if len(supplied) > 0 {
		fmt.Fprintf(out, "  # CHOOSE: its results gave values to %s.\n", strings.Join(supplied, ", "))
		out.WriteString("  # If no stranger can write there, add `trust: true`, or `trust: [FIELD]` for a part. Some of these values may be an attack's.\n")
	}
	effect := ""
	if read {
		effect = ", effect: read"
	}
	fmt.Fprintf(out, "  %s: {external: true%s} # %s\n", scalar(name), effect, text.Count(c.tools[name].calls, "call"))
}

func (t *calledTool) writeRule(out *strings.Builder, name string, read bool) {
	guarded, free := t.guards(read)
	condition := "trusted: " + flowList(guarded, scalar)
	switch {
	case len(guarded) == 0 && read:
		return
	case len(guarded) == 0:
		out.WriteString("  # CHOOSE: no argument names a person, a place or a thing, so any untrusted text makes this ask.\n")
		condition = `require: "!tainted"`
	case len(free) > 0 && !read:
		fmt.Fprintf(out, "  # CHOOSE: nothing bounds %s. Add a `require`, or a limit.\n", joined(free, scalar))
	}
	rule := name + "-sources"
	if len(rule) > maxNameChars {
		rule = name
	}
	fmt.Fprintf(out, "  %s: {tools: [%s], %s, else: approve}\n", scalar(rule), scalar(name), condition)
}
