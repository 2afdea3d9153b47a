package web

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/inspect/health"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/serve/service"
)

// machineView is a served machine, with what its file says of it.
type machineView struct {
	*service.Served
	Description string
}

func describe(m *service.Served) machineView {
	return machineView{m, gjson.GetBytes(m.Definition, "description").String()}
}

// ClaimText gives a claim as the file has it, or nothing for a descendant's claim.
func (d machineView) ClaimText(name string) (words string) {
	for key, part := range gjson.GetBytes(d.Definition, "claims").Map()[name].ForEach {
		if words != "" {
			words += ", "
		}
		words += key.String() + ": " + part.String()
	}
	return words
}

// TriggerDetail says where a webhook takes its events, or when a schedule next fires.
func (d machineView) TriggerDetail(t *machine.Trigger) string {
	if t.Webhook != nil {
		return "POST " + api.WebhookPath(d.Name, t.Name)
	}
	return "next at " + t.Schedule.NextText(time.Now())
}

func (v *visit) machines() error {
	served, err := v.service.ListMachines(v.who)
	if err != nil {
		return err
	}
	var all []machineView
	for i := range served {
		all = append(all, describe(&served[i]))
	}
	return v.render(http.StatusOK, "machines", page{Title: "Machines", Section: "machines", Data: all})
}

// window is a stretch of time that health may be shown for.
type window struct {
	Key, Name string
	service.Window
}

const day = 24 * time.Hour

var windows = []window{
	{"30d", "30 days", service.Window{Span: 30 * day, Every: day}},
	{"7d", "7 days", service.Window{Span: 7 * day, Every: 6 * time.Hour}},
	{"24h", "24 hours", service.Window{Span: day, Every: time.Hour}},
}

// A page shows so many totals of each limit, and reads so many runs for the text of their keys.
const totalsShown, runsSearched = 10, 1000

type machinePage struct {
	machineView
	Graph   drawing
	Windows []window
	Window  window
	Health  *health.Report
	Charts  []chart
	Lab     *labReport
	Usage   []report.Limit
	// Each of these, unless empty, says why there is no report.
	HealthProblem, LabProblem, UsageProblem string
}

func (v *visit) machine() error {
	m, err := v.service.Machine(v.who, v.r.PathValue("machine"))
	if err != nil {
		return err
	}
	chosen := slices.IndexFunc(windows, func(w window) bool { return w.Key == v.query("window") })
	p := &machinePage{machineView: describe(m), Graph: draw(m.Machine, nil), Windows: windows, Window: windows[max(chosen, 0)]}
	if service.May(v.who, service.ReadAll) {
		p.Health, err = v.service.Health(v.r.Context(), v.who, m.Name, p.Window.Window)
		if err == nil {
			p.Charts = charts(p.Health, p.Window.Window, time.Now())
		} else {
			p.Health = nil
			if !errors.Is(err, health.ErrNoRuns) {
				_, p.HealthProblem = v.explain(err)
			}
		}
		usage, err := v.service.Limits(v.r.Context(), v.who, m.Name, runner.UsageQuery{Most: totalsShown, Search: runsSearched})
		if err != nil {
			_, p.UsageProblem = v.explain(err)
		}
		p.Usage = usage.Limits
		p.Lab, err = v.reports.lab(m.Name)
		if err != nil {
			_, p.LabProblem = v.explain(err)
		}
	}
	return v.render(http.StatusOK, "machine", page{Title: m.Name, Section: "machines", Data: p})
}

// Asked lists the models that a new run may ask.
func (d machineView) Asked() []string { return d.Models(machine.Casting{Model: d.Cast}) }

// Scripted reports whether a script stands in for any of them.
func (d machineView) Scripted() bool { return slices.ContainsFunc(d.Asked(), model.Scripted) }
