package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/trigger"
)

// ErrNoWebhook does not say which machines there are, since anyone may ask.
var ErrNoWebhook = errors.New("the server has no such webhook")

// Receipt says what became of an event.
type Receipt struct {
	Outcome string        `json:"outcome" enum:"started,repeated,ignored" doc:"An event is repeated if its run was started before, and ignored if the trigger's if is false."`
	Run     journal.RunID `json:"run,omitzero" doc:"The run that this delivery started."`
}

// CheckWebhooks fails if a webhook's secret is missing or can't be used.
func CheckWebhooks(host *runner.Host, machines []Served) error {
	for _, m := range machines {
		for _, t := range m.Triggers {
			if t.Webhook == nil {
				continue
			}
			if _, err := trigger.NewVerifier(t.Webhook, host.LookupEnv); err != nil {
				return &core.BadInput{Err: fmt.Errorf("%s: the trigger %s: %w", m.File, t.Name, err)}
			}
		}
	}
	return nil
}

// Deliver takes a webhook's delivery. It needs no person: the signature is checked before
// the body is parsed or the store is touched.
func (s *Service) Deliver(ctx context.Context, machineName, triggerName string, header http.Header, body []byte) (Receipt, error) {
	m := s.served[machineName]
	if m == nil {
		return Receipt{}, ErrNoWebhook
	}
	t := m.Trigger(triggerName)
	if t == nil || t.Webhook == nil {
		return Receipt{}, ErrNoWebhook
	}
	verify, err := trigger.NewVerifier(t.Webhook, s.Runner.Host.LookupEnv)
	if err != nil {
		return Receipt{}, err
	}
	id, err := verify(header, body)
	if err != nil {
		return Receipt{}, err
	}
	var receipt Receipt
	parsed, err := value.Parse(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		err = &core.BadInput{Err: fmt.Errorf("the body must be JSON: %w", err)}
	} else {
		receipt, err = s.startFor(ctx, m, t, machine.Delivery(id, parsed))
	}
	if err != nil { // The cause may quote the body, so only the sender is given it.
		s.Log.WarnContext(ctx, "a signed event started no run", "machine", m.Name, "trigger", t.Name, "status", statusOf(err))
	}
	return receipt, err
}

// RunSchedules fires the served machines' schedules until ctx ends.
func (s *Service) RunSchedules(ctx context.Context) {
	var timers sync.WaitGroup
	for _, m := range s.served {
		timers.Go(func() { s.Timer(m).Run(ctx) })
	}
	timers.Wait()
}

// Timer gives what fires one machine's schedules.
func (s *Service) Timer(m *Served) *trigger.Timer {
	return &trigger.Timer{Machine: m.Machine, Store: s.Runner.Store, Log: s.Log, Fire: func(ctx context.Context, t *machine.Trigger, e machine.Event) error {
		_, err := s.startFor(ctx, m, t, e)
		return err
	}}
}

// startFor stores an event's run, unless it has had one, and has it driven.
func (s *Service) startFor(ctx context.Context, m *Served, t *machine.Trigger, e machine.Event) (Receipt, error) {
	event := runner.TriggerEvent{Machine: m.Name, Trigger: t.Name, ID: e.ID}
	// This comes first, so that a repeat is accepted even if the server is busy, or the trigger was edited.
	if seen, err := s.Runner.EventSeen(ctx, event); err != nil || seen {
		return Receipt{Outcome: "repeated"}, err
	}
	wanted, err := t.RunFor(e)
	if err != nil {
		return Receipt{}, &core.BadInput{Err: err}
	} else if wanted == nil {
		return Receipt{Outcome: "ignored"}, nil
	}
	if err := s.Scheduler.Admit(m.Name); err != nil {
		return Receipt{}, err
	}
	o := runner.Options{ID: journal.RunID(wanted.ID), Input: wanted.Input, Subject: wanted.Subject, Model: m.Cast, Dir: m.Dir}
	run, err := s.Runner.CreateForEvent(ctx, m.Machine, event, o)
	if err != nil || run == nil {
		return Receipt{Outcome: "repeated"}, err
	}
	s.Log.InfoContext(ctx, "run started", "run", run.ID(), "machine", m.Name, "by", run.Origin().Principal.ID)
	s.waker(ctx, run)()
	return Receipt{Outcome: "started", Run: run.ID()}, nil
}
