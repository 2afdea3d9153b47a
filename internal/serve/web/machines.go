package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/inspect/health"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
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
	InForce report.InForce
	// Causes are those of its latest Failed runs, commonest first.
	Causes []cause
	Failed int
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
		if err := v.addStanding(p); err != nil {
			return err
		}
		p.Lab, err = v.reports.lab(m.Name)
		if err != nil {
			_, p.LabProblem = v.explain(err)
		}
	}
	return v.render(http.StatusOK, "machine", page{Title: m.Name, Section: "machines", Data: p})
}

type cause struct {
	Why, State string
	Runs       int
}

// addStanding adds what binds the machine from outside, and why its runs fail.
func (v *visit) addStanding(p *machinePage) (err error) {
	const mostCauses = 10
	if p.InForce, err = v.service.InForce(v.r.Context(), v.who); err != nil {
		return err
	}
	failed, _, err := v.service.Runs(v.r.Context(), v.who, runner.Search{Filter: journal.Filter{
		Machine: p.Name, Status: string(core.Failed), Limit: service.MaxPage,
	}})
	counts := map[cause]int{}
	for _, run := range failed {
		if !run.Trial && !run.Erased && time.Since(run.Started) < p.Window.Span {
			counts[cause{Why: cmp.Or(run.Why, *cmp.Or(run.Cause, new(""))), State: run.State}]++
			p.Failed++
		}
	}
	for c, runs := range counts {
		p.Causes = append(p.Causes, cause{c.Why, c.State, runs})
	}
	slices.SortFunc(p.Causes, func(a, b cause) int {
		return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.Why, b.Why), cmp.Compare(a.State, b.State))
	})
	p.Causes = p.Causes[:min(len(p.Causes), mostCauses)]
	return err
}

// Objections says how often a rule or a limit has objected in the page's window.
func (p *machinePage) Objections(name string) string {
	switch {
	case p.Health == nil:
		return ""
	case p.Health.Counts.Observed[name] > 0:
		return fmt.Sprintf("In %s, it would have stopped %s.", p.Window.Name, text.Count(p.Health.Counts.Observed[name], "call"))
	}
	return fmt.Sprintf("In %s, it objected to %s.", p.Window.Name, text.Count(p.Health.Counts.Objected[name], "call"))
}

// Asked lists the models that a new run may ask.
func (d machineView) Asked() []string { return d.Models(machine.Casting{Model: d.Cast}) }

// Scripted reports whether a script stands in for any of them.
func (d machineView) Scripted() bool { return slices.ContainsFunc(d.Asked(), model.Scripted) }
