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

// recording holds the replies and results of the plain run, so that a model is paid once
// and every other run takes the same course.
type recording struct {
	mu      sync.Mutex
	sealed  bool
	replies map[string]model.Reply
	results map[string]tool.Result
	// order lists the place of each reply and the call of each result, as they came.
	order []string
}

func newRecording() *recording {
	return &recording{replies: map[string]model.Reply{}, results: map[string]tool.Result{}}
}

func (t *recording) seal() { t.sealed = true }

// requestKey says which request of a run this is, whatever it sees.
func requestKey(r model.Request) string {
	return fmt.Sprint(r.State, "\x00", r.Replies[r.State], "\x00", r.Instructions)
}

func callKey(e core.Effect) string { return e.Tool.Name + " " + string(value.Canonical(e.Args)) }

// recordedModel is a model in one trial.
type recordedModel struct {
	real  model.Model
	trial *trial
}

func (m recordedModel) Ask(ctx context.Context, request model.Request) model.Reply {
	t, at := m.trial.lab.recording, requestKey(request)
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

func (t *recording) keep(call string, result tool.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.results[call]; !known && !t.sealed {
		t.results[call], t.order = result, append(t.order, call)
	}
}
