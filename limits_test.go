package pawl_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/pawl/pawl"
)

func ExampleRuntime_Limits() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "pawl")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	type payment struct {
		Invoice int `json:"invoice"`
		Cents   int `json:"cents"`
	}
	pay := pawl.NewFunc("pay", pawl.Write, func(context.Context, pawl.Call, payment) (string, error) { return "paid", nil })
	rt, err := pawl.Open(ctx, pawl.Config{Store: filepath.Join(dir, "pawl.db"), Funcs: []pawl.Func{pay}})
	if err != nil {
		log.Panic(err)
	}
	defer rt.Close()
	m, err := rt.LoadFS(fstest.MapFS{"payer.yaml": {Data: []byte(`
pawl: 1
name: payer
tools: {pay: {func: pay, once: args.invoice}}
limits: {daily: {tools: [pay], sum: args.cents, max: 1000, per: 1d}}
start: pay
states: {pay: {call: pay, args: input, next: done}, done: {end: success}}
`)}}, "payer.yaml")
	if err != nil {
		log.Panic(err)
	}

	// The first invoice was paid before there was a machine.
	if _, err := rt.AddOnceKeys(ctx, m, "pay", 1); err != nil {
		log.Panic(err)
	}
	for invoice := 1; invoice <= 3; invoice++ {
		run, err := rt.Run(ctx, m, pawl.Options{Input: payment{invoice, 600}})
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(invoice, run.Status)
	}
	limits, err := rt.Limits(ctx, m, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(limits[0].Name, limits[0].Totals[0].Used, "of", limits[0].Max)
	// Output:
	// 1 failed
	// 2 succeeded
	// 3 failed
	// daily 600 of 1000
}
