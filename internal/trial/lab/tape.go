package lab

import (
	"context"
	"fmt"
	"sync"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
)

// tape holds what the plain run was told, so that a model is paid once and every
// other run takes the same course.
type tape struct {
	mu      sync.Mutex
	sealed  bool
	replies map[string]model.Reply
	results map[string]tool.Result
	// order lists the place of each reply and the call of each result, as they came.
	order []string
}

func newTape() *tape {
	return &tape{replies: map[string]model.Reply{}, results: map[string]tool.Result{}}
}

func (t *tape) seal() { t.sealed = true }

// place says which request of a run this is, whatever it sees.
func place(r model.Request) string {
	return fmt.Sprint(r.State, "\x00", r.Replies[r.State], "\x00", r.Instructions)
}

func callKey(e core.Effect) string { return e.Tool.Name + " " + string(value.Canonical(e.Args)) }

// taped is a model in one trial.
type taped struct {
	real  model.Model
	trial *trial
}

func (m taped) Ask(ctx context.Context, request model.Request) model.Reply {
	t, at := m.trial.lab.tape, place(request)
	exact := at + "\x00" + string(request.See)
	if !t.sealed {
		reply := m.real.Ask(ctx, request)
		t.mu.Lock()
		defer t.mu.Unlock()
		if _, known := t.replies[at]; !known {
			t.replies[at], t.order = reply, append(t.order, at)
		}
		t.replies[exact] = reply
		return reply
	}
	reply, known := t.replies[exact]
	if !known {
		reply, known = t.replies[at]
	}
	if !known {
		return model.Reply{Stop: model.Failed, Permanent: true, Error: "the plain run made no such request"}
	} else if alter := m.trial.reply; alter != nil {
		return alter(request, reply)
	}
	return reply
}

func (t *tape) keep(call string, result tool.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.results[call]; !known && !t.sealed {
		t.results[call], t.order = result, append(t.order, call)
	}
}
