package machine

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

const (
	defaultTimeout = 10 * time.Minute
	defaultBackoff = 500 * time.Millisecond
	maxAttempts    = 1000
)

const flowKeys = " description set append merge next catch max_visits"

// stateKeys are the keys that each kind of state takes.
var stateKeys = map[Work][]string{
	NoWork:   strings.Fields(flowKeys),
	Ask:      strings.Fields("ask see attach output require choose model reasoning_effort temperature max_input_chars max_result_chars max_output_tokens thread tools max_calls max_args_bytes save retry timeout" + flowKeys),
	Call:     strings.Fields("call args each concurrency save retry timeout" + flowKeys),
	Act:      strings.Fields("act concurrency save retry timeout" + flowKeys),
	Handoff:  strings.Fields("handoff args timeout description catch max_visits"),
	Parallel: strings.Fields("parallel concurrency save retry timeout" + flowKeys),
	Approve:  strings.Fields("approve args save timeout" + flowKeys),
	Wait:     strings.Fields("wait save timeout" + flowKeys),
	Listen:   strings.Fields("listen concurrency idle save timeout" + flowKeys),
	End:      strings.Fields("end result description"),
}

var (
	works     = []Work{Ask, Act, Call, Parallel, Approve, Handoff, Wait, Listen, End}
	retryKeys = strings.Fields("attempts backoff")
	routeKeys = strings.Fields("if to")
	waitKeys  = strings.Fields("signal timer until")
)

// declareStates reads what other states' expressions depend on: each state's
// name, and the shape of what it saves.
func (l *loader) declareStates(states []document.Field) {
	l.m.States = map[string]*State{}
	for _, f := range states {
		s := &State{Name: f.Key, Pos: f.Pos}
		l.m.States[f.Key], l.m.Order = s, append(l.m.Order, s)
	}
	for i, f := range states {
		s, n := l.m.Order[i], f.Value
		if !l.isMap(n, "the state "+s.Name) {
			continue
		}
		l.pickWork(s, n)
		s.Save = l.name(n.Get("save"), "save")
		switch s.Work {
		case Ask:
			l.declareQuestion(s, n)
		case Call, Parallel, Approve, Handoff:
			l.declareCalls(s, n)
			for _, call := range s.Calls {
				s.Tools = union(s.Tools, call.Tool)
			}
		case Wait:
			l.wait(s, n.Get("wait"))
		case Listen:
			l.declareListen(s, n)
		}
		l.checkExternal(s)
	}
}

func (l *loader) pickWork(s *State, n *node) {
	for _, f := range n.Fields {
		if s.Work == NoWork && slices.Contains(works, Work(f.Key)) {
			s.Work = Work(f.Key)
		}
	}
	known := stateKeys[s.Work]
	for _, work := range works {
		if s.Work == NoWork {
			known = append(slices.Clip(known), string(work))
		}
	}
	for _, f := range n.Fields {
		if slices.Contains(known, f.Key) || l.Full() {
			continue
		}
		var owners []string
		for _, work := range works {
			if slices.Contains(stateKeys[work], f.Key) {
				owners = append(owners, string(work))
			}
		}
		switch {
		case slices.Contains(works, Work(f.Key)):
			l.Addf(f.Pos, "the state %s has both %q and %q; a state does one thing, so split it", s.Name, s.Work, f.Key)
		case len(owners) > 0:
			l.Addf(f.Pos, "%q does nothing in the state %s; it goes with %s", f.Key, s.Name, strings.Join(owners, ", "))
		case strings.HasPrefix(f.Key, "on_"):
			l.Addf(f.Pos, "unknown key %q in the state %s; route success with `next`, and other outcomes as in `catch: {timeout: STATE}`", text.Clip(f.Key, maxNameChars), s.Name)
		default:
			l.Addf(f.Pos, "unknown key %q in the state %s%s", text.Clip(f.Key, maxNameChars), s.Name, text.Hint(f.Key, known))
		}
	}
}

func (l *loader) wait(s *State, n *node) {
	signal, timer := n, n
	if n.Kind == document.Map {
		if timeout := n.Get("timeout"); timeout != nil {
			l.Addf(timeout.Pos, "timeout is a key of the state; move it out of wait")
		} else {
			l.keys(n, "wait", waitKeys)
		}
		signal, timer = n.Get("signal"), n.Get("timer")
	} else if word := value.Text(n.Scalar); l.m.Signals[word] == nil && strings.IndexFunc(word, unicode.IsDigit) == 0 {
		signal = nil
	} else {
		timer = nil
	}
	if until := n.Get("until"); until != nil && signal == nil && timer == nil {
		return // It is compiled once there is a scope.
	} else if until != nil || (signal == nil) == (timer == nil) {
		l.Addf(n.Pos, "wait takes one of signal, timer and until; to bound the wait for a signal, give the state a timeout")
		return
	}
	s.Timer = l.duration(timer, "a timer", 0, time.Millisecond)
	if find(l.reader, signal, "signal", l.m.Signals) != nil {
		s.Signal = l.text(signal, "signal")
	}
}

func (l *loader) until(n *node) *expr.Template {
	if n == nil {
		return nil
	} else if _, err := time.Parse(time.DateOnly, value.Text(n.Scalar)); err == nil {
		l.Addf(n.Pos, `until takes an expression, in which this is a subtraction; write "'%s'"`, value.Text(n.Scalar))
		return nil
	}
	until := l.nonNullTemplate(l.scope, n, "until")
	if shape := until.Shape(); !aString.Admits(shape) && !schema.Of(schema.Timestamp).Admits(shape) {
		l.Addf(n.Pos, "until must be a timestamp or text, and this is of type %s", shape.Type)
	}
	return until
}

func (l *loader) compileState(s *State, f document.Field) {
	n := f.Value
	if n.Kind != document.Map {
		return
	}
	l.text(n.Get("description"), "description")
	after := l.scope
	if s.Works() {
		after = l.scope.With(shapes{"last": l.lastShape(l.resultShape(s))})
	}
	switch s.Work {
	case End:
		s.Success = l.word(n.Get("end"), "end", "", "success", "failure") == "success"
		s.Result = l.scope.Template(n.Get("result"))
		return
	case Ask:
		s.Question.See = l.scope.Template(n.Get("see"))
		s.Question.Attach = l.compileAttach(n.Get("attach"))
		s.Question.Require = after.Expr(n.Get("require"), schema.Boolean)
	case Wait:
		s.Until = l.until(n.Get("wait").Get("until"))
	case Act:
		s.Concurrency = int(l.count(n.Get("concurrency"), "concurrency", 1, 1, maxConcurrency))
	case Call, Parallel, Approve, Handoff:
		l.compileCalls(s, n)
	}
	l.limits(s, n)
	l.checkSave(s, n.Get("save"))
	s.Set = l.updates(n, "set", after)
	s.Append = l.updates(n, "append", after)
	s.Merge = l.updates(n, "merge", after)
	l.catch(s, n.Get("catch"))
	switch next, chooses := n.Get("next"), n.Get("choose") != nil; {
	case s.Work == Handoff:
		if t := s.Calls[0].Tool; t != nil && t.File == "" {
			l.Addf(n.Get("handoff").Pos, "only a machine can take over, and %s is not one; use call", t.Name)
		}
	case next != nil && chooses:
		l.Addf(next.Pos, "choose replaces next; keep one")
	case next != nil:
		s.Next = l.routes(next, after, s.Work == Listen)
	case !chooses && s.Work != Listen:
		l.Addf(f.Pos, "the state %s leads nowhere; add `next: STATE`, or make it `end: success`", s.Name)
	}
	if s.Work == Listen {
		l.listenConcurrency(s, n.Get("concurrency"))
	}
}

func (l *loader) limits(s *State, n *node) {
	s.MaxVisits = l.count(n.Get("max_visits"), "max_visits", 0, 1, maxCount)
	if s.Work == Ask || s.Work == Act || s.Work == Call || s.Work == Parallel || s.Work == Listen {
		s.Timeout = defaultTimeout
	}
	s.Deadline = l.duration(n.Get("timeout"), "timeout", 0, time.Millisecond)
	s.Timeout = cmp.Or(s.Deadline, s.Timeout)
	if s.Timer > 0 && s.Timeout > 0 {
		l.Addf(n.Get("timeout").Pos, "a timer needs no timeout; remove it")
	}
	s.Attempts = 1
	if retry := n.Get("retry"); retry != nil {
		s.Attempts, s.Backoff = l.retry(retry, defaultBackoff)
	}
}

func (l *loader) retry(n *node, usualBackoff time.Duration) (attempts int, backoff time.Duration) {
	if !l.keys(n, "retry", retryKeys) {
		return 1, 0
	}
	return int(l.count(l.need(n, "attempts", "retry", "3"), "attempts", 1, 1, maxAttempts)), l.duration(n.Get("backoff"), "backoff", usualBackoff, 0)
}

func (l *loader) checkSave(s *State, save *node) {
	if v := l.m.Data[s.Save]; v != nil && s.Works() {
		l.checkFit(save.Pos, "the variable "+s.Save, v.Schema.Shape(), l.resultShape(s))
	}
	if save != nil && (s.Timer > 0 || s.Until != nil) {
		l.Addf(save.Pos, "a timer has no result to save; remove it")
	}
}

func (l *loader) checkFit(at document.Pos, what string, want, got *schema.Shape) {
	if !want.Admits(got) {
		l.Addf(at, "%s is of type %s, and this is of type %s", what, want.Type, got.Type)
	}
}

func (l *loader) updates(state *node, key string, scope *expr.Scope) []Update {
	var updates []Update
	for _, f := range l.entries(state.Get(key), key) {
		u := Update{Name: f.Key, Value: scope.Template(f.Value)}
		updates = append(updates, u)
		v := l.m.Data[f.Key]
		if v == nil {
			l.missing(f.Pos, "variable under `data` called", f.Key, names(l.m.Data))
			continue
		}
		switch shape := v.Schema.Shape(); key {
		case "set":
			l.checkFit(f.Value.Pos, "the variable "+f.Key, shape, u.Value.Shape())
		case "append":
			l.checkFit(f.Pos, "what append adds to", schema.Of(schema.Array), shape)
			l.checkFit(f.Value.Pos, "an item of "+f.Key, shape.Item(), u.Value.Shape())
		case "merge":
			l.checkFit(f.Pos, "what merge changes", anObject, shape)
			if !schema.Of(schema.Array).Admits(u.Value.Shape()) {
				l.checkFit(f.Value.Pos, "what merge takes", anObject, u.Value.Shape())
			}
		}
	}
	return updates
}

func (l *loader) state(n *node) *State { return find(l.reader, n, "state", l.m.States) }

// routes reads `next`. A state that may stay needs no entry for when no `if` holds.
func (l *loader) routes(n *node, scope *expr.Scope, mayStay bool) []Route {
	if n.Kind == document.Scalar {
		return []Route{{To: l.state(n)}}
	}
	var routes []Route
	for i, entry := range l.list(n, "next") {
		condition, to := entry.Get("if"), entry
		if entry.Kind != document.Scalar && l.keys(entry, "an entry of next", routeKeys) {
			to = l.need(entry, "to", "an entry of next", "STATE")
		}
		if last := i == len(n.Items)-1; last && condition != nil && !mayStay {
			l.Addf(entry.Pos, "the last entry of next has an `if`; add one without, for when none holds")
		} else if !last && condition == nil {
			l.Addf(entry.Pos, "this entry of next has no `if`, so those after it are never tried; move it last")
		}
		routes = append(routes, Route{If: scope.Expr(condition, schema.Boolean), To: l.state(to)})
	}
	return routes
}

func (l *loader) catch(s *State, n *node) {
	if n == nil {
		return
	}
	s.Catch = map[Outcome]*State{}
	var outcomes []string
	for _, outcome := range Catchable {
		outcomes = append(outcomes, string(outcome))
		if n.Kind == document.Scalar && (s.Work != Listen || !outcome.OfCalls()) {
			s.Catch[outcome] = l.state(n)
		}
	}
	if n.Kind != document.Scalar && l.keys(n, "catch", outcomes) {
		for _, f := range n.Fields {
			s.Catch[Outcome(f.Key)] = l.state(f.Value)
		}
	}
}

// Awaited says what a wait state waits for.
func (s *State) Awaited() string {
	if s.Until != nil {
		return "until " + s.Until.Expanded()
	}
	return cmp.Or(s.Signal, text.Length(s.Timer))
}
