package core_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

// describe gives a decision as lines of a transcript.
func describe(d *core.Decision) []string {
	var lines []string
	for _, e := range d.Events {
		lines = append(lines, describeFields(e))
	}
	for _, c := range d.FreeKeys {
		lines = append(lines, fmt.Sprintf("! free %s %s", c.Tool, c.Key))
	}
	for _, c := range d.TakeKeys {
		lines = append(lines, fmt.Sprintf("! take %s %s", c.Tool, c.Key))
	}
	for _, e := range d.Effects {
		if r := e.Request; r != nil {
			lines = append(lines, fmt.Sprintf("! model %q see=%s tokens=%d within %s", r.Instructions, r.See, r.MaxTokens, e.Timeout))
			lines = append(lines, describeThread(r)...)
			for _, m := range r.Correction {
				lines = append(lines, fmt.Sprintf("!   then %s: %q", m.Role, m.Text))
			}
			if len(e.State.Question.Model) > 1 {
				lines = append(lines, "!   to "+e.Model)
			}
		} else if e.Allowance != nil {
			lines = append(lines, fmt.Sprintf("! child %s#%d %s %s", e.ID, e.Attempt, e.Tool.Name, value.Canonical(e.Args)))
		} else {
			lines = append(lines, fmt.Sprintf("! tool %s#%d %s %s within %s", e.ID, e.Attempt, e.Tool.Name, value.Canonical(e.Args), e.Timeout))
		}
	}
	return lines
}

func describeThread(r *model.Request) (lines []string) {
	for _, t := range r.Tools {
		lines = append(lines, fmt.Sprintf("!   offer %s %s", t.Name, t.Args))
	}
	for _, m := range r.Thread {
		line := fmt.Sprintf("!   %s: %s", m.Role, m.Text)
		if m.Call != nil {
			line = fmt.Sprintf("!   %s %s: %s", m.Role, m.Call.ID, m.Text)
		}
		for _, c := range m.Calls {
			line += fmt.Sprintf("[%s %s %s]", c.ID, c.Name, c.Args)
		}
		lines = append(lines, line)
	}
	return lines
}

// describeFields gives each field that is set in an event or a budget, so that a
// new one can't go unseen.
func describeFields(of any) string {
	var parts []string
	for field, v := range reflect.ValueOf(of).Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if v.IsZero() {
			continue
		}
		switch name {
		case "kind", "state", "id", "name", "tool", "outcome":
			parts = append(parts, v.String())
		case "request", "status", "limit", "short":
			parts = append(parts, name+"="+v.String())
		case "error", "reason":
			parts = append(parts, fmt.Sprintf("%s=%q", name, v.String()))
		case "args", "value":
			parts = append(parts, string(value.Canonical(v.Interface())))
		case "last":
			parts = append(parts, "(result)")
		case "until":
			parts = append(parts, "until="+sinceStart(v.Int()))
		case "": // A budget's cost is embedded.
			parts = append(parts, describeFields(v.Interface()))
		case "allowance":
			parts = append(parts, "("+describeFields(v.Elem().Interface())+")")
		case "digest": // it would change with any edit to the machine
		default:
			parts = append(parts, name+"="+string(value.Canonical(v.Interface())))
		}
	}
	return strings.Join(parts, " ")
}

// standing gives a run's status, what it waits for, and when it is next due.
func standing(run *core.Run) string {
	view := run.View()
	parts := []string{"= " + string(view.Status)}
	for _, w := range view.Waiting {
		parts = append(parts, string(w.Kind)+" "+w.ID)
	}
	if run.NeedsTick() {
		parts = append(parts, "due now")
	} else if wake := run.Wake(0); wake != 0 {
		parts = append(parts, "due "+sinceStart(wake))
	}
	return strings.Join(parts, ", ")
}

func sinceStart(at int64) string { return (time.Duration(at-epoch) * time.Millisecond).String() }

func describeAnswer(a core.Answer) string {
	parts := []string{"?", string(a.Stage), cmp.Or(a.Request, a.Call), string(a.Outcome)}
	if a.Stage == core.StagePerform {
		parts = append(parts, string(value.Canonical(a.Args)))
	} else if a.Result != nil {
		parts = append(parts, string(value.Canonical(a.Result)))
	} else if a.Told != "" {
		parts = append(parts, strconv.Quote(a.Told))
	}
	for _, o := range a.Objections {
		parts = append(parts, o.Rule)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
