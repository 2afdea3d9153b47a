package web

import (
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/inspect/timeline"
)

const (
	// timelineLines is how many lines of a timeline one page has, and lineChars how much of a value one line has.
	timelineLines = 300
	lineChars     = 600
	// A run with more than shortLines opens with its latest mostSetbacks.
	shortLines, mostSetbacks = 40, 50
)

// timelinePage is one page of a run's timeline, with the model calls and gate decisions in it.
// Its memory does not grow with the run.
type timelinePage struct {
	Lines []line
	Calls []*modelCall
	Gate  []line
	// Setbacks are the latest denials, unknowns and errors of the whole run, of AllSetbacks.
	Setbacks    []line
	AllSetbacks int
	// First and Last number its lines from 1, among Total.
	First, Last, Total int

	until   int
	teller  timeline.Teller
	latest  *modelCall
	threads map[string]int
}

type line struct {
	timeline.Line
	Number int
	At     time.Time
	// Call is the one that the line begins.
	Call *modelCall
}

var tones = map[timeline.Tone]string{timeline.Plain: "plain", timeline.Heading: "heading", timeline.Good: "good", timeline.Warn: "warn", timeline.Bad: "bad"}

// Class names the line's tone.
func (l line) Class() string { return tones[l.Tone] }

// newTimelinePage ends at the line until or, if that is not above zero, with the run.
func newTimelinePage(until int) *timelinePage {
	return &timelinePage{until: until, teller: timeline.Teller{Clip: lineChars, Explain: true}, threads: map[string]int{}}
}

func (s *timelinePage) add(run *core.Run, entry *core.Entry) {
	if entry.Input.Reply != nil && s.latest != nil {
		s.latest.Reply = entry.Input.Reply
	}
	var call *modelCall
	for i := range entry.Events {
		if e := &entry.Events[i]; e.Kind == core.EventAsk {
			call = s.asked(run, e)
		} else if e.Kind == core.EventEnter && s.latest != nil {
			s.latest.over = true
		}
	}
	for _, told := range s.teller.Tell(run, entry) {
		s.Total++
		l := line{Line: told, Number: s.Total, At: time.UnixMilli(entry.Input.At)}
		if told.Tone == timeline.Bad || told.Kind == string(core.EventUnknown) || told.Kind == string(core.EventRetry) {
			s.Setbacks, s.AllSetbacks = append(s.Setbacks[max(len(s.Setbacks)+1-mostSetbacks, 0):], l), s.AllSetbacks+1
		}
		if s.until > 0 && s.Total > s.until {
			continue
		}
		if told.Kind == string(core.EventAsk) {
			l.Call, call = call, nil
		}
		s.Lines = append(s.Lines, l)
		if len(s.Lines) > timelineLines {
			s.Lines = s.Lines[1:]
		}
	}
}

// asked notes a model call. The run then waits for the reply, so its present data is what
// it had when the request was made.
func (s *timelinePage) asked(run *core.Run, e *core.Event) *modelCall {
	state := run.State()
	if state == nil || state.Question == nil {
		return nil
	}
	name := run.Model()
	c := &modelCall{
		Number: 1, State: state, Model: name, Scripted: model.Scripted(name), See: e.Value, Files: e.Files,
		input: run.Origin().Input, data: run.Data(), thread: run.Thread(state.Thread),
	}
	if e.Corrects {
		c.Correction = run.Correction()
	}
	if s.latest != nil {
		c.Number = s.latest.Number + 1
		if !s.latest.over {
			c.See, c.Files, c.Again = s.latest.See, s.latest.Files, true
		}
	}
	c.Earlier = min(s.threads[state.Thread], len(c.thread))
	s.threads[state.Thread], s.latest = len(c.thread), c
	return c
}

// ofGate reports whether a line belongs among the gate's decisions.
func (l line) ofGate() bool {
	kind := core.EventKind(l.Kind)
	return l.Tone != timeline.Heading && (l.Actor == "gate" || l.Actor == "agent" || kind == core.EventVote || kind == core.EventVeto)
}

// Link leads to a line, on this page if it is here.
func (s *timelinePage) Link(l line) string {
	if s.First <= l.Number && l.Number <= s.Last {
		return fmt.Sprint("#line-", l.Number)
	}
	return fmt.Sprint("?until=", l.Number+timelineLines/2, "#line-", l.Number)
}

func (s *timelinePage) finish() {
	if s.Total <= shortLines {
		s.Setbacks = nil
	}
	for _, l := range s.Lines {
		if l.Call != nil {
			l.Call.classifyFields()
			s.Calls = append(s.Calls, l.Call)
		} else if l.ofGate() {
			s.Gate = append(s.Gate, l)
		}
	}
	if len(s.Lines) > 0 {
		s.First, s.Last = s.Lines[0].Number, s.Lines[len(s.Lines)-1].Number
	}
}
