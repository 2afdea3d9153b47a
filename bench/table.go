package main

import (
	"fmt"
	"io"
	"strings"
)

// print writes the tables. What -rows left out has no line; what is missing has one.
func (b *bench) print(w io.Writer) {
	if b.quick {
		fmt.Fprint(w, "**These sizes only test the harness. The figures mean nothing.**\n\n")
	}
	table(w, []string{"Steps a second", "Alone", fmt.Sprint(crowd, " at once")}, b.rateLines())
	table(w, []string{"pawl", "Measured", "At least", "Goal"}, b.targetLines())
	table(w, []string{"pawl", "Measured"}, b.otherLines())
	for _, name := range contenderNames {
		if why := b.missing[name]; why != nil {
			fmt.Fprintf(w, "**%s is missing:** %s\n\n", name, strings.Join(strings.Fields(why.Error()), " "))
		}
	}
}

func table(w io.Writer, heads []string, lines [][]string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintf(w, "| %s |\n|%s\n", strings.Join(heads, " | "), strings.Repeat("---|", len(heads)))
	for _, cells := range lines {
		fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
	}
	fmt.Fprintln(w)
}

func (b *bench) rateLines() (lines [][]string) {
	for _, name := range contenderNames {
		line := []string{name, "", ""}
		for i, atOnce := range []int{1, crowd} {
			if s := b.samples[rateName(name, atOnce)]; len(s) > 0 {
				line[1+i] = s.format("")
			} else if b.missing[name] != nil && len(b.samples[rateName(pawlAsk, atOnce)]) > 0 {
				line[1+i] = "missing"
			}
		}
		if line[1]+line[2] != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// target is what a figure should reach. A zero bound is no bound.
type target struct {
	least, goal float64
	unit        string
	under       bool // less is better
}

// line holds the median to each bound.
func (t target) line(label string, s series) []string {
	line := []string{label, "missing", "", ""}
	if len(s) > 0 {
		line[1] = s.format(t.unit)
	}
	for i, bound := range []float64{t.least, t.goal} {
		if bound == 0 {
			continue
		}
		text, verdict := fmt.Sprint(bound, t.unit), "**no**"
		if t.under {
			text = "under " + number(bound) + t.unit
		}
		if len(s) == 0 {
			verdict = "unknown"
		} else if (s.median() < bound) == t.under {
			verdict = "holds"
		}
		line[2+i] = text + ": " + verdict
	}
	return line
}

func (b *bench) targetLines() (lines [][]string) {
	for _, against := range []struct {
		peer        string
		atOnce      int
		least, goal float64
	}{
		{dbosSQLite, 1, 1.5, 2}, {floorAppend, 1, 0, 0}, {floorOverwrite, 1, 0, 0.7}, {dbosPostgres, 1, 0, 0}, {langGraph, 1, 0, 0},
		{dbosSQLite, crowd, 12, 20}, {dbosPostgres, crowd, 3, 8}, {langGraph, crowd, 0, 0},
	} {
		peer := rateName(against.peer, against.atOnce)
		for _, own := range []struct{ name, label string }{{pawlAsk, "`ask`"}, {pawlFunc, "`func`"}} {
			if s := b.samples[rateName(own.name, against.atOnce)]; len(s) > 0 {
				t := target{least: against.least, goal: against.goal, unit: "×"}
				lines = append(lines, t.line(own.label+" against "+peer, s.over(b.samples[peer])))
			}
		}
	}
	add := func(t target, label string, s series) {
		if len(s) > 0 {
			lines = append(lines, t.line(label, s))
		}
	}
	add(target{1000, 500, " bytes", true}, "store per step", b.samples[storeBytes])
	add(target{0.7, 0.95, "×", false}, fmt.Sprintf("rate of a %s-step run against a %s-step one", count(b.longSteps), count(b.longSteps/shortRuns)),
		b.samples[longRate].over(b.samples[shortRate]))
	memory := target{200, 100, " MB", true}
	add(memory, fmt.Sprintf("peak memory, %d at once, for %s runs", crowd, count(b.fewRuns)), b.samples[memoryFew])
	add(memory, fmt.Sprintf("peak memory, %d at once, for %s runs", crowd, count(b.manyRuns)), b.samples[memoryMany])
	add(target{5, 20, "×", false}, "`verify` against making the same records alone", b.samples[verifyRate].over(b.samples[longRate]))
	return lines
}

func (b *bench) otherLines() (lines [][]string) {
	long, listed := count(b.longSteps)+"-step run", count(b.listedRuns)+" runs"
	for _, figure := range []struct{ name, label, unit string }{
		{shortRate, "a " + count(b.longSteps/shortRuns) + "-step run", " steps a second"},
		{longRate, "a " + long, " steps a second"},
		{verifyRate, "`verify` of its evidence", " records a second"},
		{signalTime, "`signal` to a " + long + " that waits", " ms"},
		{resumeTime, "`resume` of it, to its end", " ms"},
		{listTime, "`runs` on a store of " + listed, " ms"},
		{filterTime, "`runs --status failed` there, which matches none", " ms"},
		{versionTime, "`version`", " ms"},
		{firstRunTime, "a one-step run that makes its store and key", " ms"},
		{nextRunTime, "a one-step run on that store", " ms"},
	} {
		if s := b.samples[figure.name]; len(s) > 0 {
			lines = append(lines, []string{figure.label, s.format(figure.unit)})
		}
	}
	return lines
}
