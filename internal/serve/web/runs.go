package web

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	runRefresh, listRefresh = time.Second, 5 * time.Second
	// redrawEvery bounds how long a run's page can miss a change that its stamp does
	// not show, such as one in a grandchild.
	redrawEvery  = 15 * time.Second
	mostChildren = 25
)

func (v *visit) runs() error {
	field := func(name string) string { return strings.TrimSpace(v.query(name)) }
	f := runner.Search{Text: field("search"), StartedBy: field("starter"), Filter: journal.Filter{
		Machine: field("machine"), Status: field("status"), EndState: field("state"), Subject: field("subject"), Parent: journal.RunID(field("parent")),
	}}
	var err error
	if f.Status != "" && !slices.Contains(report.Statuses, f.Status) {
		err = refuse(http.StatusUnprocessableEntity, "a status is one of %s", strings.Join(report.Statuses, ", "))
	}
	for name, at := range map[string]*time.Time{"since": &f.Since, "until": &f.Until} {
		var unread error
		if *at, unread = machine.ParseTime(field(name), time.Now().UTC()); unread != nil && field(name) != "" {
			err = refuse(http.StatusUnprocessableEntity, "%s: %v", name, unread)
		}
	}
	filtered := err != nil || !reflect.DeepEqual(f, runner.Search{})
	f.Top, f.Before = f.Parent == "" && f.Machine == "" && f.Text == "", journal.RunID(field("before"))
	var runs []report.Listed
	var list service.Page
	if err == nil {
		runs, list, err = v.service.Runs(v.r.Context(), v.who, f)
	}
	status, problem, err := v.filterProblem(err)
	if err != nil {
		return err
	}
	machines, err := v.machineNames(f.Machine)
	if err != nil {
		return err
	}
	return v.render(status, "runs", page{Title: "Runs", Section: "runs", Refresh: listRefresh, Problem: problem, Data: map[string]any{
		"Runs": runs, "Filter": f, "Filtered": filtered, "Machines": machines, "Statuses": report.Statuses, "Since": field("since"), "Until": field("until"),
		"List": list, "Pager": v.pager("before", string(list.Next)),
	}})
}

// filterProblem takes the refusal of a list's filter for something to say beside its form. It gives back any other error.
func (v *visit) filterProblem(err error) (status int, problem string, _ error) {
	if err == nil {
		return http.StatusOK, "", nil
	} else if status, problem = v.explain(err); status != http.StatusUnprocessableEntity {
		return status, "", err
	}
	return status, sentence(problem), nil
}

// runPage is one run. Of one that has been erased or is broken, only Info and Run are known.
type runPage struct {
	Files []file.File
	Info  journal.Run
	report.Run
	// Broken, unless empty, says why the journal can't be read.
	Broken                 string
	Origin                 *core.Origin
	Budget                 []spending
	MostUSD                usd.Optional
	Graph                  drawing
	Timeline               *timelinePage
	Cards                  []card
	Waits                  []report.Waiter
	Signals                []string
	Children               []report.Listed
	MoreChildren           bool
	Earlier, Later, Here   string
	Open, Cancelling       bool
	Steer, Driven, MayUndo bool
	// MachineKnown says that the server has its very definition, and OtherVersion that it has another of that name.
	MachineKnown, OtherVersion bool
}

// spending is one part of a budget.
type spending struct {
	Name         string
	Spent, Limit int64
}

func (v *visit) run() error {
	ctx, id := v.r.Context(), v.runID()
	info, err := v.service.Info(ctx, v.who, id)
	if errors.Is(err, journal.ErrNotFound) {
		return refuse(http.StatusNotFound, "there is no run %q in this store", id)
	} else if err != nil {
		return err
	}
	children, more, err := v.service.Runs(ctx, v.who, runner.Search{Filter: journal.Filter{Parent: id, Limit: mostChildren}})
	if err != nil {
		return err
	}
	// The stamp is taken before the records are read, so a change between the two is seen next time.
	stamp := value.Sum("pawl page", fmt.Append(nil, info, time.Now().Truncate(redrawEvery).Unix()), value.Canonical(children)).String()[:16]
	if v.r.Header.Get(refreshHeader) == stamp {
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	p := &runPage{Info: info, Children: children, MoreChildren: more.Next != "", Here: runPath(string(id))}
	if served, err := v.service.Machine(v.who, info.Machine); err == nil {
		p.MachineKnown, p.OtherVersion = served.Hash == info.Definition, served.Hash != info.Definition
	}
	p.Driven, err = v.service.Drives(ctx, id)
	if err != nil {
		return err
	}
	err = v.readRun(p)
	if _, broken := errors.AsType[*journal.BrokenError](err); broken {
		p.Run, p.Broken, err = report.OfErased(info, nil), err.Error(), nil
	} else if errors.Is(err, journal.ErrErased) {
		p.Run, err = v.service.Run(ctx, v.who, id)
	}
	if err != nil {
		return err
	}
	out := page{Title: string(id), Section: "runs", Data: p}
	if p.Open {
		out.Refresh, out.Stamp = runRefresh, stamp
	}
	return v.render(http.StatusOK, "run", out)
}

func (v *visit) readRun(p *runPage) error {
	until, _ := strconv.Atoi(v.query("until"))
	timeline := newTimelinePage(until)
	run, err := v.service.Load(v.r.Context(), v.who, p.Info.ID, func(run *runner.Run, entry *core.Entry) { timeline.add(run.Run, entry) })
	if err != nil {
		return err
	}
	timeline.finish()
	p.Run, p.Origin, p.Timeline, p.Open, p.Cancelling = report.OfRun(run), run.Origin(), timeline, !run.Ended(), run.Cancelling()
	p.Graph, p.Steer = draw(run.Machine(), p.Path), p.Open && !p.Cancelling && service.MayOn(v.who, service.Steer, p.Info)
	p.Files, p.MayUndo = run.Files(), run.MayUndo()
	if timeline.First > 1 {
		p.Earlier = v.with("until", strconv.Itoa(timeline.First-1))
	}
	if next := timeline.Last + timelineLines; next < timeline.Total {
		p.Later = v.with("until", strconv.Itoa(next))
	} else if timeline.Last < timeline.Total {
		p.Later = v.with("until", "")
	}

	budget := run.Machine().Budget
	if p.Origin.Allowance != nil {
		budget = *p.Origin.Allowance
	}
	p.Budget = []spending{
		{"Steps", p.Spent.Steps, budget.Steps}, {"Model calls", p.Spent.ModelCalls, budget.ModelCalls},
		{"Tool calls", p.Spent.ToolCalls, budget.ToolCalls}, {"Tokens", p.Spent.Tokens, budget.Tokens},
	}
	p.MostUSD = budget.USD
	for name := range run.Machine().Signals {
		p.Signals = append(p.Signals, name)
	}
	for _, w := range p.Waiting {
		if w.Kind == core.ForSignal {
			p.Signals = append(p.Signals, w.ID) // It may be a signal that a child waits for.
		}
		if w.Kind != core.ForApproval && w.Kind != core.ForUnknown && w.Kind != core.ForUndo { // Those have cards.
			p.Waits = append(p.Waits, w)
		}
	}
	slices.Sort(p.Signals)
	p.Signals = slices.Compact(p.Signals)
	p.Cards, err = v.cards(service.PendingIn(v.who, run, p.Info), false)
	return err
}

func (v *visit) replay() error {
	verdict, err := v.service.Replay(v.r.Context(), v.who, v.runID())
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "replay", page{Title: "Replay of " + string(v.runID()), Section: "runs", Data: verdict})
}

func (v *visit) evidence() error {
	return v.send(string(v.runID())+".jsonl", "application/jsonl", func(w io.Writer) error {
		return v.service.Export(v.r.Context(), v.who, v.runID(), w)
	})
}

func (v *visit) file() error {
	f, write, err := v.service.File(v.r.Context(), v.who, v.runID(), v.r.PathValue("file"))
	if err != nil {
		return err
	}
	return v.send(f.Name(), f.MediaType, write)
}

// send answers with a file to save, which is never shown under the dashboard's origin.
func (v *visit) send(name, mediaType string, write func(io.Writer) error) error {
	saved := &download{w: v.w, name: name, mediaType: mediaType}
	buffer := bufio.NewWriter(saved)
	err := write(buffer)
	if err == nil {
		err = buffer.Flush()
	}
	if err != nil && saved.begun {
		v.explain(err)
		panic(http.ErrAbortHandler) // The browser must not keep half a file as if it were whole.
	}
	return err
}

// download becomes an attachment at its first byte, so that an error before then is still a page.
type download struct {
	w               http.ResponseWriter
	name, mediaType string
	begun           bool
}

func (d *download) Write(data []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", d.mediaType)
		d.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	}
	return d.w.Write(data)
}
