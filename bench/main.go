// Bench measures pawl beside the disk's floor, DBOS and LangGraph, and prints Markdown.
// It runs on Linux, from the root of a checkout:
//
//	go run -C bench .
//
// docs/explanations/speed.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	stepsPerRun = 20
	crowd       = 64 // runs at once
)

// sizes says how much work each row does.
type sizes struct {
	trial             time.Duration // the least that a trial of a rate should take
	fewRuns, manyRuns int           // for the store and memory
	longSteps         int           // the shorter run has a tenth as many
	listedRuns        int
}

var (
	full  = sizes{trial: 2 * time.Second, fewRuns: 1000, manyRuns: 10_000, longSteps: 20_000, listedRuns: 1_000_000}
	quick = sizes{fewRuns: 20, manyRuns: crowd, longSteps: 100, listedRuns: 1000}
)

// A probe takes one round's samples.
type probe func(context.Context) error

// rows are what -rows chooses from. Each gets ready, and gives its probes.
var rows = []struct {
	name    string
	prepare func(*bench, context.Context) ([]probe, error)
}{
	{"alone", func(b *bench, ctx context.Context) ([]probe, error) { return b.rates(ctx, 1) }},
	{"64", func(b *bench, ctx context.Context) ([]probe, error) { return b.rates(ctx, crowd) }},
	{"store", (*bench).store},
	{"memory", (*bench).memory},
	{"long", (*bench).long},
	{"list", (*bench).list},
	{"start", (*bench).start},
}

type options struct {
	rows        []string
	repeats     int
	dir, python string
	quick       bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	o, err := parseFlags()
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, o); err != nil {
		log.Fatal(err)
	}
}

func parseFlags() (o options, err error) {
	var names []string
	for _, row := range rows {
		names = append(names, row.name)
	}
	chosen := flag.String("rows", strings.Join(names, ","), "what to measure")
	flag.IntVar(&o.repeats, "repeats", 5, "rounds of trials")
	flag.StringVar(&o.dir, "dir", "/var/tmp", "a `folder` on the disk to measure")
	flag.StringVar(&o.python, "python", ".venv/bin/python", "a Python `program` that has python/requirements.txt installed")
	flag.BoolVar(&o.quick, "quick", false, "tiny sizes, to test the harness: the figures mean nothing")
	flag.Parse()
	o.rows = strings.Split(*chosen, ",")
	for _, name := range o.rows {
		if !slices.Contains(names, name) {
			return o, fmt.Errorf("no row %q; choose among %s", name, strings.Join(names, ","))
		}
	}
	if o.repeats < 1 {
		return o, errors.New("-repeats must be at least 1")
	} else if flag.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	}
	return o, nil
}

func run(ctx context.Context, o options) (err error) {
	b, err := open(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	var probes []probe
	for _, row := range rows {
		if slices.Contains(o.rows, row.name) {
			more, err := row.prepare(b, ctx)
			if err != nil {
				return fmt.Errorf("row %s: %w", row.name, err)
			}
			probes = append(probes, more...)
		}
	}
	for round := range o.repeats {
		log.Printf("round %d of %d", round+1, o.repeats)
		for _, probe := range probes {
			if err := probe(ctx); err != nil {
				return err
			}
		}
		slices.Reverse(probes) // so that none always follows the same one
	}
	b.print(os.Stdout)
	return b.printSetup(ctx, os.Stdout)
}
