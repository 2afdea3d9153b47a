package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/health"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/serve/service"
)

// healthWithin cuts short the wait for a database that is away.
const healthWithin = 5 * time.Second

// OfMachine names a machine in a route.
type OfMachine struct {
	Name string `path:"machine" doc:"The machine's name."`
}

type served struct {
	Name     string          `json:"name"`
	Hash     string          `json:"hash"`
	Input    any             `json:"input" doc:"The JSON Schema of a run's input."`
	Signals  map[string]any  `json:"signals" doc:"The JSON Schema of each signal's payload."`
	Claims   []prove.Verdict `json:"claims"`
	Exposure *prove.Exposure `json:"exposure"`
}

type machineList struct {
	Machines []served `json:"machines"`
}

type liveness struct {
	Status string `json:"status" enum:"ok"`
}

func describe(m *service.Served) served {
	out := served{Name: m.Name, Hash: m.Check.Hash, Input: source(m.Input), Signals: map[string]any{}, Claims: m.Check.Claims, Exposure: m.Check.Exposure}
	for name, payload := range m.Signals {
		out.Signals[name] = source(payload)
	}
	return out
}

func source(s *schema.Schema) any {
	if s == nil || s.Source == nil {
		return map[string]any{}
	}
	return s.Source.Value()
}

func (a *API) machineRoutes() {
	s, tags := a.service, []string{"Machines"}
	route(a, service.Browse, huma.Operation{
		OperationID: "list-machines", Method: http.MethodGet, Path: "/machines", Tags: tags, Summary: "List the machines that can be started",
	}, func(_ context.Context, who core.Person, _ *struct{}) (*body[machineList], error) {
		all, err := s.ListMachines(who)
		var list machineList
		for i := range all {
			list.Machines = append(list.Machines, describe(&all[i]))
		}
		return answer(list, err)
	})

	route(a, service.Browse, huma.Operation{
		OperationID: "get-machine", Method: http.MethodGet, Path: "/machines/{machine}", Tags: tags,
		Summary: "Give a machine's schemas, claims and exposure", Errors: []int{http.StatusNotFound},
	}, func(_ context.Context, who core.Person, in *OfMachine) (*body[served], error) {
		m, err := s.Machine(who, in.Name)
		if err != nil {
			return nil, err
		}
		return answer(describe(m), nil)
	})

	route(a, service.ReadAll, huma.Operation{
		OperationID: "get-machine-health", Method: http.MethodGet, Path: "/machines/{machine}/health", Tags: tags,
		Summary:     "Measure how erratically a machine's runs behave",
		Description: "This is what `pawl health --json` prints. A report is reused for 20 times as long as it took. A machine with no runs is 404.",
		Errors:      []int{http.StatusNotFound},
	}, func(ctx context.Context, who core.Person, in *struct {
		OfMachine
		Since string `query:"since" example:"7d" doc:"Only runs started this long ago or less."`
		Every string `query:"every" example:"1d" doc:"Also give the figures for each period of this length."`
	}) (*body[*health.Report], error) {
		span, errSince := length("since", in.Since)
		every, errEvery := length("every", in.Every)
		if err := errors.Join(errSince, errEvery); err != nil {
			return nil, err
		}
		return answer(s.Health(ctx, who, in.Name, service.Window{Span: span, Every: every}))
	})

	huma.Register(a.huma, huma.Operation{
		OperationID: "health", Method: http.MethodGet, Path: Prefix + "/health", Tags: []string{"Server"},
		Summary: "Say whether the server can read and write its store, and may drive runs in it", Description: "It needs no token.", Errors: []int{http.StatusServiceUnavailable},
	}, func(ctx context.Context, _ *struct{}) (*body[liveness], error) {
		ctx, cancel := context.WithTimeout(ctx, healthWithin)
		defer cancel()
		if err := s.Probe(ctx); err != nil {
			return nil, huma.Error503ServiceUnavailable(service.StoreDetail(err))
		}
		return answer(liveness{"ok"}, nil)
	})
}

func length(name, s string) (time.Duration, error) {
	d, ok := machine.ParseDuration(s)
	if s != "" && (!ok || d < time.Second) {
		return 0, &core.BadInput{Err: fmt.Errorf("%s is a length of time from 1s to 3650d, such as 1h or 7d", name)}
	}
	return d, nil
}
