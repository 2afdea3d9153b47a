package machine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Trigger has a server start a run for each firing of a schedule, or for each event that a
// webhook brings. Exactly one of Schedule and Webhook is set.
type Trigger struct {
	Name     string
	Schedule *Schedule
	Webhook  *Webhook

	// These read only `event`, and are evaluated before there is a run.
	If, ID, Subject *expr.Expr
	Input           *expr.Template
}

// Webhook says how a sender signs its events.
type Webhook struct {
	// Secret names the variable that holds it.
	Secret string
	// Header holds Prefix, and then the body's HMAC-SHA256 in Encoding. If it is empty, events
	// are signed the Standard Webhooks way.
	Header, Prefix, Encoding string
}

// Event is a firing or a delivery.
type Event struct {
	// ID is the same whenever the event comes again, and no other event of its trigger has it.
	ID string
	// fields are what expressions read as `event`.
	fields map[string]any
}

// Firing gives the event for a time that [Schedule.Next] gave.
func (s *Schedule) Firing(at time.Time) Event {
	id := at.UTC().Format(time.RFC3339)
	return Event{id, map[string]any{"id": id, "time": at.UTC(), "date": at.In(s.Zone).Format(time.DateOnly)}}
}

// Delivery gives the event that a webhook brought. A signature must cover both its parts.
func Delivery(id string, body any) Event { return Event{id, map[string]any{"id": id, "body": body}} }

var (
	triggerKeys  = strings.Fields("cron zone missed webhook if input id subject")
	scheduleKeys = triggerKeys[:3]
	webhookKeys  = strings.Fields("secret header prefix encoding")
	// A trigger's name is part of a URL, and of runs' ids.
	triggerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

	firingShape   = schema.ObjectOf(shapes{"id": aString, "time": schema.Of(schema.Timestamp), "date": aString})
	deliveryShape = schema.ObjectOf(shapes{"id": aString, "body": nil})
)

func (l *loader) triggers(n *node) (all []*Trigger) {
	for _, f := range l.entries(n, "triggers") {
		if !triggerName.MatchString(f.Key) {
			l.Addf(f.Pos, "a trigger's name is up to 64 letters, digits, - and _, and starts with a letter or digit")
		}
		if !l.keys(f.Value, "a trigger", triggerKeys) {
			continue
		}
		if (f.Value.Get("cron") == nil) == (f.Value.Get("webhook") == nil) {
			l.Addf(f.Pos, "a trigger has exactly one of cron and webhook")
			continue
		}
		all = append(all, l.trigger(f))
	}
	return all
}

func (l *loader) trigger(f document.Field) *Trigger {
	t, n, event := &Trigger{Name: f.Key}, f.Value, firingShape
	if n.Get("webhook") == nil {
		t.Schedule = l.schedule(n)
	} else {
		t.Webhook, event = l.webhook(n.Get("webhook")), deliveryShape
		for _, key := range n.Fields {
			if slices.Contains(scheduleKeys, key.Key) {
				l.Addf(key.Pos, "%s is for a trigger with cron; remove it", key.Key)
			}
		}
	}
	scope := expr.Settings{Semantics: l.semantics}.NewScope(shapes{"event": event}, nil, l.Report)
	t.If = scope.Expr(n.Get("if"), schema.Boolean)
	t.Input, t.ID, t.Subject = scope.Template(n.Get("input")), scope.Expr(n.Get("id"), ""), scope.Expr(n.Get("subject"), "")
	if t.ID != nil && len(t.ID.Mentions()) == 0 {
		l.Addf(n.Get("id").Pos, "id does not read `event`, so only the first event would start a run")
	}
	l.checkTriggerInput(t, f)
	return t
}

// checkTriggerInput finds the fields that every event would lack.
func (l *loader) checkTriggerInput(t *Trigger, f document.Field) {
	input := f.Value.Get("input")
	if l.m.Input == nil || input == nil && t.Schedule == nil || input != nil && input.Kind != document.Map {
		return
	}
	for _, item := range cmp.Or(l.m.Input.Source.Get("required"), &node{}).Items {
		if name := value.Text(item.Scalar); input.Get(name) == nil {
			l.Addf(f.Pos, "the machine's input requires %q; add it under the trigger's input", name)
		}
	}
}

func (l *loader) webhook(n *node) *Webhook {
	if !l.keys(n, "webhook", webhookKeys) {
		return nil
	}
	w := &Webhook{Header: l.text(n.Get("header"), "header"), Prefix: l.text(n.Get("prefix"), "prefix")}
	if secret := l.need(n, "secret", "webhook", "{env: WEBHOOK_SECRET}"); secret != nil && secret.Kind != document.Map {
		l.Addf(secret.Pos, "a secret stays out of the file; write {env: NAME}")
	} else if secret != nil && l.keys(secret, "secret", []string{"env"}) {
		w.Secret = l.envName(l.need(secret, "env", "secret", "WEBHOOK_SECRET"))
	}
	if header := n.Get("header"); header != nil {
		if !headerName.MatchString(w.Header) {
			l.Addf(header.Pos, "%q can't be the name of a header", w.Header)
		}
		w.Encoding = l.word(n.Get("encoding"), "encoding", "hex", "hex", "base64")
	} else if extra := cmp.Or(n.Get("prefix"), n.Get("encoding")); extra != nil {
		l.Addf(extra.Pos, "prefix and encoding describe a header; name it under `header`, or remove them for Standard Webhooks")
	}
	return w
}

// Trigger gives the trigger with a name, or nil.
func (m *Machine) Trigger(name string) *Trigger {
	for _, t := range m.Triggers {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// String says when the trigger starts a run.
func (t *Trigger) String() string {
	var when string
	switch {
	case t.Schedule != nil:
		when = "at " + t.Schedule.String()
	case t.Webhook.Header == "":
		when = "for a Standard Webhooks event, signed with " + t.Webhook.Secret
	default:
		when = "for a webhook's event, signed with " + t.Webhook.Secret + " in " + t.Webhook.Header
	}
	if t.If != nil {
		when += ", if " + t.If.Brief()
	}
	return when
}

// Triggered is the run that an event calls for. Its ID and Subject may be empty.
type Triggered struct {
	ID, Subject string
	Input       any
}

// RunFor gives the run for an event, or nil if the trigger's condition passes over it.
func (t *Trigger) RunFor(e Event) (*Triggered, error) {
	vars := func(string) any { return e.fields }
	if t.If != nil {
		if wanted, err := t.If.Test(vars); err != nil {
			return nil, fmt.Errorf("the trigger's if: %w", err)
		} else if !wanted {
			return nil, nil
		}
	}
	run := &Triggered{Input: e.fields["body"]}
	var err error
	if t.Input != nil {
		if run.Input, err = t.Input.Eval(vars); err != nil {
			return nil, fmt.Errorf("the trigger's input: %w", err)
		}
	} else if t.Schedule != nil {
		run.Input = map[string]any{}
	}
	if run.ID, err = nameFrom(t.ID, "id", vars); err != nil {
		return nil, err
	}
	if run.Subject, err = nameFrom(t.Subject, "subject", vars); err != nil {
		return nil, err
	}
	return run, nil
}

// nameFrom gives the text or the number that e makes, or nothing if e is nil.
func nameFrom(e *expr.Expr, key string, vars expr.Vars) (string, error) {
	if e == nil {
		return "", nil
	}
	v, err := e.Eval(vars)
	if err != nil {
		return "", fmt.Errorf("the trigger's %s: %w", key, err)
	}
	if kind := schema.Type(value.TypeName(v)); v == "" || kind != schema.String && kind != schema.Integer {
		return "", fmt.Errorf("the trigger's %s must be a whole number, or text that is not empty", key)
	}
	return value.Text(v), nil
}
