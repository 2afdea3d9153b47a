package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
)

// The types that inputs embed are exported, or huma would not see their fields.

// OfRun names a run in a route.
type OfRun struct {
	Run journal.RunID `path:"run" doc:"The run's id."`
}

// Paged picks a page of a list.
type Paged struct {
	Machine   string        `query:"machine" doc:"Only runs of this machine."`
	Subject   string        `query:"subject" doc:"Only runs about this subject."`
	Starter   string        `query:"starter" doc:"Only runs started with the token of this name."`
	StartedBy string        `query:"started_by" maxLength:"256" doc:"Only runs started by the person or token of this name, in any way."`
	Search    string        `query:"search" maxLength:"1000" doc:"Only runs that have each of these words in their id, labels or input."`
	Since     time.Time     `query:"since" doc:"Only runs started at this time or later."`
	Until     time.Time     `query:"until" doc:"Only runs started before this time."`
	Cursor    journal.RunID `query:"cursor" doc:"The previous page's next."`
	Limit     int           `query:"limit" minimum:"1" maximum:"500" default:"50" doc:"The most runs that the page covers."`
}

func (p *Paged) search() runner.Search {
	return runner.Search{Text: p.Search, StartedBy: p.StartedBy, Filter: journal.Filter{
		Machine: p.Machine, Subject: p.Subject, Starter: p.Starter, Since: p.Since, Until: p.Until, Before: p.Cursor, Limit: p.Limit,
	}}
}

type start struct {
	_       struct{}      `additionalProperties:"false"`
	Machine string        `json:"machine" example:"refund" doc:"One of the server's machines."`
	ID      journal.RunID `json:"id,omitzero" doc:"Up to 128 letters, digits and . _ : @ -. With one, a request is safe to repeat."`
	Input   any           `json:"input,omitzero" doc:"It must fit the machine's schema. The default is {}."`
	Subject string        `json:"subject,omitzero" maxLength:"512" doc:"Whom or what the data is about, for erasure."`
}

type started struct {
	Status   int
	Location string `header:"Location"`
	Body     report.Run
}

type runPage struct {
	Runs []report.Listed `json:"runs"`
	service.Page
}

type approvalPage struct {
	Approvals []service.Pending `json:"approvals"`
	service.Page
}

type erase struct {
	_       struct{} `additionalProperties:"false"`
	Subject string   `json:"subject" minLength:"1" doc:"Exactly as runs and documents were given it."`
}

func (a *API) runRoutes() {
	s, runs := a.service, []string{"Runs"}
	route(a, service.Start, huma.Operation{
		OperationID: "start", Method: http.MethodPost, Path: "/runs", Tags: runs, Summary: "Start a run",
		Description:   "It answers once the run is on disk, and drives it in the background. The same id and input again is the same run (200), and another input is 409.",
		DefaultStatus: http.StatusCreated, Errors: []int{http.StatusNotFound, http.StatusConflict, http.StatusGone, http.StatusServiceUnavailable},
	}, a.start)
	answers := a.Spec().Paths[Prefix+"/runs"].Post.Responses
	answers["200"] = &huma.Response{Description: "The run was there already", Content: answers["201"].Content}

	route(a, service.Browse, huma.Operation{
		OperationID: "list-runs", Method: http.MethodGet, Path: "/runs", Tags: runs, Summary: "List runs, newest first",
		Description: "A starter sees its own.",
	}, func(ctx context.Context, who core.Person, in *struct {
		Paged
		Status string        `query:"status" enum:"running,waiting,succeeded,failed,cancelled" doc:"Only runs with this status."`
		State  string        `query:"state" doc:"Only runs that ended in this state."`
		Parent journal.RunID `query:"parent" doc:"Only the children of this run."`
	}) (*body[runPage], error) {
		f := in.search()
		f.Status, f.EndState, f.Parent = in.Status, in.State, in.Parent
		list, page, err := s.Runs(ctx, who, f)
		return answer(runPage{list, page}, err)
	})

	route(a, service.Browse, huma.Operation{
		OperationID: "get-run", Method: http.MethodGet, Path: "/runs/{run}", Tags: runs, Summary: "Say how a run stands",
		Description: "This is what `pawl show --json` prints.", Errors: []int{http.StatusNotFound},
	}, func(ctx context.Context, who core.Person, in *OfRun) (*body[report.Run], error) {
		return answer(s.Run(ctx, who, in.Run))
	})

	route(a, service.ReadAll, huma.Operation{
		OperationID: "list-approvals", Method: http.MethodGet, Path: "/approvals", Tags: []string{"Decisions"}, Summary: "List the calls that need a person",
		Description: "Each waits for approval, or is unknown. A page may be short and still have a next.",
	}, func(ctx context.Context, who core.Person, in *Paged) (*body[approvalPage], error) {
		list, page, err := s.Inbox(ctx, who, in.search())
		return answer(approvalPage{list, page}, err)
	})

	route(a, service.Browse, huma.Operation{
		OperationID: "replay", Method: http.MethodGet, Path: "/runs/{run}/replay", Tags: []string{"Evidence"},
		Summary: "Check the chains of a run and its children, and derive every decision again", Errors: []int{http.StatusNotFound},
	}, func(ctx context.Context, who core.Person, in *OfRun) (*body[report.Verdict], error) {
		return answer(s.Replay(ctx, who, in.Run))
	})

	route(a, service.Erase, huma.Operation{
		OperationID: "erase", Method: http.MethodPost, Path: "/erase", Tags: []string{"Evidence"},
		Summary: "Remove a subject's data from every run and document, for good",
	}, func(ctx context.Context, who core.Person, in *body[erase]) (*body[report.Erasing], error) {
		return answer(s.Erase(ctx, who, in.Body.Subject))
	})
}

func (a *API) start(ctx context.Context, who core.Person, in *body[start]) (*started, error) {
	b := in.Body
	run, found, err := a.service.Start(ctx, who, service.Starting{Machine: b.Machine, ID: b.ID, Input: orEmpty(b.Input), Subject: b.Subject})
	out := &started{Status: http.StatusCreated, Location: Prefix + "/runs/" + run.Run, Body: run}
	if found {
		out.Status = http.StatusOK
	}
	return out, err
}

func orEmpty(v any) any {
	if v == nil {
		return map[string]any{}
	}
	return v
}
