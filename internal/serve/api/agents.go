package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
)

// Keyed names an outside agent's call.
type Keyed struct {
	Key string `json:"key" minLength:"1" maxLength:"200" doc:"Your own name for the call, new to the run. It makes a request safe to repeat."`
}

type proposal struct {
	_ struct{} `additionalProperties:"false"`
	Keyed
	Tool string     `json:"tool" maxLength:"200"`
	Args any        `json:"args,omitzero" doc:"The default is {}."`
	Wait int        `json:"wait,omitzero" minimum:"0" maximum:"30" doc:"The most seconds to hold the answer back while the stage is the one seen."`
	Seen core.Stage `json:"seen,omitzero" enum:"queued,approval,running,unknown" doc:"The default is queued."`

	AskOnly bool `json:"ask_only,omitzero" doc:"Take the call only if it needs people, and ask them. Any other is queued, at once, and is not recorded."`
}

type userMessages struct {
	_    struct{} `additionalProperties:"false"`
	User []string `json:"user" maxItems:"10000" doc:"The user's messages, oldest first. The oldest may be left out."`
}

type hold struct {
	_ struct{} `additionalProperties:"false"`
	Keyed
}

type withdrawal struct {
	_ struct{} `additionalProperties:"false"`
	Keyed
}

type conclusion struct {
	_ struct{} `additionalProperties:"false"`
	Keyed
	Outcome string `json:"outcome" enum:"succeeded,failed,error,unknown" doc:"Say failed only if the call is known to have done nothing. An error that the tool itself gave is unknown too, unless its failed_if holds."`
	Result  any    `json:"result,omitzero" doc:"Of a call that succeeded."`
	Error   string `json:"error,omitzero" maxLength:"2000" doc:"What went wrong. For a call that succeeded, why its result can't be given."`
}

func (c *conclusion) result() (tool.Result, error) {
	switch succeeded := c.Outcome == string(core.Succeeded); {
	case c.Result != nil && (!succeeded || c.Error != ""):
		return tool.Result{}, &core.BadInput{Err: errors.New("only a call that succeeded with no error has a result; leave that out")}
	case succeeded:
		return tool.Result{End: tool.Answered, Value: c.Result, Unfit: c.Error}, nil
	case c.Outcome == string(core.Failed):
		return tool.Result{End: tool.Refused, Error: c.Error}, nil
	case c.Outcome == "error":
		return tool.Result{End: tool.Answered, IsError: true, Error: c.Error}, nil
	}
	return tool.Result{End: tool.Broken, Error: c.Error}, nil
}

// aboutRun is a request with a body, to a run.
type aboutRun[B any] struct {
	OfRun
	Body B
}

func (a *API) patience(ctx context.Context, seconds int) service.Patience {
	c := ctx.Value(callerKey{}).(caller)
	return service.Patience{Wait: time.Duration(seconds) * time.Second, Present: func() error { return a.recheckToken(c.request, c.who) }}
}

func agentOperation(method, name, summary, description string) huma.Operation {
	return huma.Operation{
		OperationID: name, Method: method, Path: "/runs/{run}/" + name, Tags: []string{"Outside agents"}, Summary: summary,
		Description: description + " An agent or a starter reaches its own runs.", Errors: []int{http.StatusNotFound, http.StatusConflict, http.StatusGone},
	}
}

func (a *API) agentRoutes() {
	s := a.service
	op := agentOperation(http.MethodGet, "tools", "List the tools that an outside agent may call now", "There are none unless the run listens.")
	route(a, service.Call, op, func(ctx context.Context, who core.Person, in *struct {
		OfRun
		Wait int `query:"wait" minimum:"0" maximum:"30" doc:"The most seconds to wait while the run is on its way to another state."`
	}) (*body[report.Offer], error) {
		return answer(s.Tools(ctx, who, in.Run, a.patience(ctx, in.Wait)))
	})

	op = agentOperation(http.MethodPost, "propose", "Put a call to the gate, or ask how it stands",
		"Repeat it until the stage is perform, unknown or done. A refusal is an answer, and no error.")
	route(a, service.Call, op, func(ctx context.Context, who core.Person, in *aboutRun[proposal]) (*body[report.Call], error) {
		b := in.Body
		call := runner.Proposal{Key: b.Key, Tool: b.Tool, Args: string(value.Canonical(orEmpty(b.Args))), AskOnly: b.AskOnly}
		return answer(s.Propose(ctx, who, in.Run, call, cmp.Or(b.Seen, core.StageQueued), a.patience(ctx, b.Wait)))
	})

	op = agentOperation(http.MethodPost, "withdraw", "Give up a call that the agent has not begun",
		"Nobody is asked about it any more, and its key never leads to a call. One that pawl has begun goes on. It is safe to repeat.")
	route(a, service.Call, op, func(ctx context.Context, who core.Person, in *aboutRun[withdrawal]) (*body[report.Call], error) {
		return answer(s.Withdraw(ctx, who, in.Run, in.Body.Key))
	})

	op = agentOperation(http.MethodPost, "conversation", "Send the user's messages that the run has not had",
		"Each becomes the signal user. It is safe to repeat, and sends none to a run that has ended.")
	route(a, service.Steer, op, func(ctx context.Context, who core.Person, in *aboutRun[userMessages]) (*body[report.Conversation], error) {
		return answer(s.Converse(ctx, who, in.Run, in.Body.User))
	})

	op = agentOperation(http.MethodPost, "hold", "Show that the agent is alive while it performs a call",
		"If the caller hangs up before it has reported, the call is taken to have broken off. One that is not the agent's to perform is 409.")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "A stream with no events, which closes once the call is over, or the server stops", Content: map[string]*huma.MediaType{"text/event-stream": {}},
	}}
	route(a, service.Call, op, func(_ context.Context, who core.Person, in *aboutRun[hold]) (*huma.StreamResponse, error) {
		return a.stream(eventHeader(), func(w *lazyWriter, r *http.Request) error {
			return s.Hold(r.Context(), who, in.Run, in.Body.Key, a.keepAlive(w, r, who))
		}), nil
	})

	op = agentOperation(http.MethodPost, "report", "Say what became of a call that the agent performed", "It answers once that is on disk. It is safe to repeat.")
	route(a, service.Call, op, func(ctx context.Context, who core.Person, in *aboutRun[conclusion]) (*body[report.Call], error) {
		result, err := in.Body.result()
		if err != nil {
			return nil, err
		}
		return answer(s.Report(ctx, who, in.Run, in.Body.Key, result))
	})
}
