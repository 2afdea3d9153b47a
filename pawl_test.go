package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/pawltest"
)

var byAnn = pawl.Decision{By: pawl.Person{Name: "ann"}}

// expect takes pairs of what was found and what it should print as.
func expect(t *testing.T, gotWant ...any) {
	t.Helper()
	for pair := range slices.Chunk(gotWant, 2) {
		if got, want := fmt.Sprint(pair[0]), fmt.Sprint(pair[1]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// write puts pairs of a name and a text in a new folder, and gives the first one's path.
func write(t *testing.T, nameText ...string) string {
	t.Helper()
	dir, fsys := t.TempDir(), fstest.MapFS{}
	for pair := range slices.Chunk(nameText, 2) {
		fsys[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	must.NoError(t, os.CopyFS(dir, fsys))
	return filepath.Join(dir, nameText[0])
}

func openWith(t *testing.T, config pawl.Config, file string) (*pawl.Runtime, *pawl.Machine) {
	t.Helper()
	config.Store = filepath.Join(t.TempDir(), "pawl.db")
	rt, err := pawl.Open(t.Context(), config)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, rt.Close()) })
	m, err := rt.Load(file)
	must.NoError(t, err)
	return rt, m
}

const (
	agent = `
pawl: 1
name: agent
tools:
  pay: {func: bank.pay}
start: think
states:
  think:
    ask: Pay.
    see: {n: 1}
    thread: chat
    tools: [pay]
    next: [{if: size(last.calls) > 0, to: work}, {to: done}]
  work: {act: chat, next: think}
  done: {end: success, result: last.result}
`
	delegator = `
pawl: 1
name: parent
model: go/mine
tools:
  help: {machine: team/child.yaml}
start: delegate
states:
  delegate: {call: help, next: done}
  done: {end: success, result: last.result}
`
	patient = `
pawl: 1
name: patient
signals: {go: {type: object, required: [n]}}
start: hear
states:
  hear: {wait: go, save: news, next: rest}
  rest: {wait: 2h, next: done}
  done: {end: success, result: data.news.n}
`
)

func TestAnOwnModelHasAThreadAndIsInherited(t *testing.T) {
	var last pawl.Request
	rt, m := openWith(t, pawl.Config{Funcs: []pawl.Func{pay}, Models: map[string]pawl.Model{
		"go/mine": func(_ context.Context, r pawl.Request) (pawl.Reply, error) {
			if last = r; len(r.Messages) > 1 {
				return pawl.Reply{Text: "done"}, nil
			}
			return pawl.Reply{Calls: []pawl.ProposedCall{{Name: "pay", Args: `{"cents":5}`}, {Name: "rob"}}}, nil
		},
	}}, write(t, "parent.yaml", delegator, "team/child.yaml", agent))
	run, err := rt.Run(t.Context(), m, pawl.Options{})
	must.NoError(t, err)
	expect(t, string(run.Result), `"done"`, run.Scripted, false, last.Tools[0].Name, "pay", last.Messages, []pawl.Message{
		{Role: "user", Text: `{"n":1}`},
		{Role: "assistant", Calls: []pawl.ProposedCall{{ID: "call_1", Name: "pay", Args: `{"cents":5}`}, {ID: "call_2", Name: "rob"}}},
		{Role: "tool", Text: "paid 5 cents", CallID: "call_1"},
		{Role: "tool", Text: `Error: no tool "rob" is offered here`, CallID: "call_2", IsError: true},
	})
}

func TestAnOwnModelThatMisbehaves(t *testing.T) {
	for want, model := range map[string]pawl.Model{
		"failed: down":                     func(context.Context, pawl.Request) (pawl.Reply, error) { return pawl.Reply{}, errors.New("down") },
		"failed: the model panicked: oops": func(context.Context, pawl.Request) (pawl.Reply, error) { panic("oops") },
		"invalid: the reply is malformed: it is not UTF-8": func(context.Context, pawl.Request) (pawl.Reply, error) {
			return pawl.Reply{Text: "\xff"}, nil
		},
		"invalid: the reply was truncated": func(context.Context, pawl.Request) (pawl.Reply, error) {
			return pawl.Reply{CutOff: true, Calls: []pawl.ProposedCall{{Name: "pay", Args: `{"cents":5}`}}}, nil
		},
	} {
		rt, m := openWith(t, pawl.Config{Funcs: []pawl.Func{pay}, Models: map[string]pawl.Model{"go/mine": model}}, write(t, "m.yaml", agent))
		run, err := rt.Run(t.Context(), m, pawl.Options{Model: "go/mine"})
		must.NoError(t, err)
		expect(t, run.Cause+": "+run.Error, want, run.Path, "[think]")
	}
}

func TestAChildInAnotherFolderReadsItsParentsScript(t *testing.T) {
	rt, m := openWith(t, pawl.Config{Funcs: []pawl.Func{pay}},
		write(t, "parent.yaml", delegator, "team/child.yaml", agent, "script.jsonl", `{"text": "scripted"}`))
	run, err := rt.Run(t.Context(), m, pawl.Options{Model: "script:script.jsonl"})
	must.NoError(t, err)
	expect(t, string(run.Result), `"scripted"`, run.Scripted, true)
}

func TestSignalsAndTimersOfAChildOnTheFakeClock(t *testing.T) {
	h, signal := pawltest.New(t), pawl.Decision{ID: "go", By: byAnn.By}
	run := h.Start(write(t, "parent.yaml", delegator, "team/child.yaml", patient), nil)
	expect(t, run.Waiting[0].Kind, "signal",
		h.Signal(t.Context(), run.ID, signal, nil) != nil, true,
		h.Signal(t.Context(), run.ID, signal, map[string]int{"n": 7}), nil)
	run = h.Continue(run)
	expect(t, run.Waiting[0].Kind, "timer", run.Waiting[0].Until.Sub(h.Now()), 2*time.Hour)
	h.Advance(2*time.Hour - time.Millisecond)
	expect(t, h.Continue(run).Status, pawl.Waiting)
	h.Advance(time.Millisecond)
	expect(t, string(h.Continue(run).Result), "7")
}

func TestTheFakeClockPassesARetrysPause(t *testing.T) {
	h := pawltest.New(t)
	before := h.Now()
	run := h.Start(write(t, "m.yaml", `
pawl: 1
name: stubborn
start: ask
states:
  ask: {ask: Speak., retry: {attempts: 2, backoff: 30m}, next: done}
  done: {end: success, result: last.result}
`), nil, `{"text": ""}`, `{"text": "hello"}`)
	expect(t, string(run.Result), `"hello"`, h.Now().Sub(before), 30*time.Minute)
}

func TestCancelIsToldOfEachDescendant(t *testing.T) {
	var ended []string
	rt, m := openWith(t, pawl.Config{OnEvent: func(e pawl.Event) {
		if e.Kind == "end" {
			ended = append(ended, e.State)
		}
	}}, write(t, "parent.yaml", delegator, "team/child.yaml", patient))
	ctx := t.Context()
	_, err := rt.Run(ctx, m, pawl.Options{ID: "one"})
	expect(t, err, nil, rt.Cancel(ctx, "one", pawl.Decision{}), "a decision needs a person; set By.Name", rt.Cancel(ctx, "one", byAnn), nil)
	run, err := rt.Get(ctx, "one")
	must.NoError(t, err)
	_, missing := rt.Get(ctx, "two")
	expect(t, run.Status, pawl.Cancelled, ended, "[hear delegate]",
		errors.Is(rt.Cancel(ctx, "one", byAnn), pawl.ErrEnded), true, errors.Is(missing, pawl.ErrNotFound), true)
}

func TestARunIsBusyThenStoppedThenResumed(t *testing.T) {
	asked, answers := make(chan bool, 2), make(chan string, 1)
	rt, m := openWith(t, pawl.Config{Funcs: []pawl.Func{pay}, Models: map[string]pawl.Model{
		"go/mine": func(ctx context.Context, _ pawl.Request) (pawl.Reply, error) {
			asked <- true
			select {
			case text := <-answers:
				return pawl.Reply{Text: text}, nil
			case <-ctx.Done():
				return pawl.Reply{}, ctx.Err()
			}
		},
	}}, write(t, "parent.yaml", delegator, "team/child.yaml", agent))
	ctx, stop := context.WithCancel(t.Context())
	var driving sync.WaitGroup
	driving.Go(func() {
		run, err := rt.Run(ctx, m, pawl.Options{ID: "one"})
		expect(t, errors.Is(err, context.Canceled), true, run.Status, pawl.Running)
	})
	<-asked
	_, err := rt.Resume(t.Context(), "one")
	expect(t, errors.Is(err, pawl.ErrBusy), true)
	stop()
	driving.Wait()

	// Events follows a run that another is driving, to its end.
	var last pawl.Event
	for event, err := range rt.Events(t.Context(), "one") {
		if must.NoError(t, err); last.Kind == "" {
			answers <- "done"
			driving.Go(func() { _, _ = rt.Resume(t.Context(), "one") })
		}
		last = event
	}
	driving.Wait()
	expect(t, last.Kind, "end", last.State, "done")
}

func TestLoadFSFindsChildrenAndNamesTheirProblems(t *testing.T) {
	fsys := fstest.MapFS{"a/parent.yaml": {Data: []byte(delegator)}, "a/team/child.yaml": {Data: []byte("\uFEFF" + strings.ReplaceAll(agent, "\n", "\r\n"))}}
	m, err := pawltest.New(t, pay).LoadFS(fsys, "a/parent.yaml")
	must.NoError(t, err)
	same, err := pawltest.New(t, pay).Load(write(t, "p.yaml", delegator, "team/child.yaml", agent))
	must.NoError(t, err)
	_, err = pawltest.New(t).LoadFS(fsys, "a/parent.yaml")
	expect(t, m.Name(), "parent", m.Hash(), same.Hash(), strings.HasPrefix(fmt.Sprint(err), `a/team/child.yaml:5:15: no function "bank.pay"`), true)
}
