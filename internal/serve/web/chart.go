package web

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/health"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/service"
)

// The plot's place in a chart's 300 by 110.
const plotLeft, plotWidth, plotTop, plotHeight = 2.0, 296.0, 8.0, 82.0

// chart is one figure over time, laid out for the template to draw.
type chart struct {
	Name, About string
	// Value is the figure over the whole window.
	Value string
	Alert bool
	// Bars says that each point is a bar of this Width. Otherwise Line joins those of neighbouring periods.
	Bars   bool
	Width  float64
	Line   string
	Points []point
	// Threshold, unless empty, is drawn at ThresholdY.
	Threshold, Top string
	ThresholdY     float64
	From, To       string
}

type point struct {
	X, Y, Height float64
	Label        string
	Alert        bool
}

var series = []struct {
	figure      machine.Figure
	name, about string
	of          func(*health.Figures) float64
}{
	{"", "Runs", "started in each period", func(f *health.Figures) float64 { return float64(f.Runs) }},
	{machine.RuleViolationRate, "Rule violations", "share of calls that the gate denied", func(f *health.Figures) float64 { return f.RuleViolationRate }},
	{machine.RollbackDensity, "Rollback density", "retries and caught failures per step", func(f *health.Figures) float64 { return f.RollbackDensity }},
	{machine.TransitionEntropy, "Transition entropy", "bits of doubt about the next state", func(f *health.Figures) float64 { return f.TransitionEntropy }},
	{machine.PathVariance, "Path variance", "how far two runs' paths differ", func(f *health.Figures) float64 { return f.PathVariance }},
	{machine.ToolChurn, "Tool churn", "share of calls back to a tool left before", func(f *health.Figures) float64 { return f.ToolChurn }},
	{machine.ToolSequenceVariance, "Tool sequence variance", "how far two runs' calls differ", func(f *health.Figures) float64 { return f.ToolSequenceVariance }},
}

// figure writes a number with at most two decimals.
func figure(f float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(f, 'f', 2, 64), "0"), ".")
}

func charts(r *health.Report, w service.Window, now time.Time) (all []chart) {
	first, last, layout := now.Add(-w.Span).Truncate(w.Every).UTC(), now.Truncate(w.Every).UTC(), "2 Jan"
	if w.Every < day {
		layout = "2 Jan 15:04"
	}
	slots := int(last.Sub(first)/w.Every) + 1
	step := plotWidth / float64(slots)
	for _, s := range series {
		threshold, watched := r.Thresholds[s.figure]
		c := chart{
			Name: s.name, About: s.about, Value: figure(s.of(&r.Figures)), Alert: slices.Contains(r.Alerts, s.figure),
			Bars: !watched, Width: step * 0.7, From: first.Format(layout), To: last.Format(layout) + " UTC",
		}
		top := max(threshold*1.25, 0.01)
		for _, p := range r.Periods {
			top = max(top, s.of(&p.Figures))
		}
		c.Top = figure(top)
		if watched {
			c.Threshold, c.ThresholdY = figure(threshold), plotTop+plotHeight*(1-threshold/top)
		}
		previous := -2
		for _, p := range r.Periods {
			slot, v := int(p.Start.Sub(first)/w.Every), s.of(&p.Figures)
			if p.Start.Before(first) || slot >= slots {
				continue
			}
			at := point{X: plotLeft + step*(float64(slot)+0.5), Height: plotHeight * v / top, Alert: watched && v > threshold}
			at.Y, at.Label = plotTop+plotHeight-at.Height, p.Start.UTC().Format(layout)+": "+text.Count(p.Runs, "run")
			if c.Bars {
				at.X -= c.Width / 2
			} else {
				move := map[bool]string{true: "L", false: "M"}[slot == previous+1] // A period with no run is a gap, not a zero.
				c.Line += fmt.Sprintf("%s%.1f %.1f", move, at.X, at.Y)
				at.Label += ", " + figure(v)
			}
			c.Points, previous = append(c.Points, at), slot
		}
		all = append(all, c)
	}
	return all
}
