// Package demo is a toy shop for the demo and the refund example. It keeps two
// files in the machine's folder: orders.json, which it reads, and refunds.jsonl,
// to which each refund adds a line.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/text"
)

// These are the names of the shop's files.
const (
	OrdersFile  = "orders.json"
	RefundsFile = "refunds.jsonl"
)

// Funcs returns the tools demo.get_order, demo.refund and demo.find_refund.
func Funcs() []pawl.Func {
	return []pawl.Func{
		{
			Name: "demo.get_order", Effect: "read", Run: getOrder,
			Args:   `{"type": "object", "required": ["order_id"], "properties": {"order_id": {"type": "string"}}}`,
			Result: `{"type": "object", "required": ["item", "cents"], "properties": {"item": {"type": "string"}, "cents": {"type": "integer"}}}`,
		},
		{
			Name: "demo.refund", Effect: "write", Run: payRefund,
			Args:   `{"type": "object", "required": ["order_id", "cents"], "properties": {"order_id": {"type": "string"}, "cents": {"type": "integer", "minimum": 1}}}`,
			Result: `{"type": "object", "required": ["receipt"], "properties": {"receipt": {"type": "string"}}}`,
		},
		{Name: "demo.find_refund", Effect: "read", Run: findRefund},
	}
}

type order struct {
	Item  string `json:"item"`
	Cents int64  `json:"cents"`
	// SlowMS delays a refund's answer once the money has gone, which leaves time
	// to kill pawl in mid-write.
	SlowMS int64 `json:"slow_ms,omitzero"`
}

// refund holds a call's arguments. With its receipt, it is also a line of the ledger.
type refund struct {
	OrderID string `json:"order_id"`
	Cents   int64  `json:"cents"`
	Receipt string `json:"receipt"`
}

func getOrder(_ context.Context, call pawl.Call) (any, error) {
	_, o, err := findOrder(call)
	return order{Item: o.Item, Cents: o.Cents}, err
}

// findOrder reads a call's arguments, and finds the order that they name. Its errors are refusals.
func findOrder(call pawl.Call) (args refund, o order, err error) {
	if err := json.Unmarshal(call.Args, &args); err != nil {
		return args, o, pawl.Refuse(err)
	}
	var orders map[string]order
	data, err := readText(call.Dir, OrdersFile)
	if err == nil {
		err = json.Unmarshal(data, &orders)
	}
	if err != nil {
		return args, o, pawl.Refuse(fmt.Errorf("%s: %w", OrdersFile, err))
	}
	o, found := orders[args.OrderID]
	if !found {
		return args, o, pawl.Refuse(fmt.Errorf("there is no order %q", args.OrderID))
	}
	return args, o, nil
}

// payRefund adds a refund to the ledger, durably, with the call's id as its receipt.
func payRefund(ctx context.Context, call pawl.Call) (any, error) {
	entry, o, err := findOrder(call)
	if err != nil {
		return nil, err
	}
	entry.Receipt = call.ID
	line, err := json.Marshal(entry)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	ledger, err := os.OpenFile(filepath.Join(call.Dir, RefundsFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	_, err = ledger.Write(append(line, '\n'))
	if err = errors.Join(err, ledger.Sync(), ledger.Close()); err != nil {
		return nil, err
	}
	select {
	case <-time.After(time.Duration(o.SlowMS) * time.Millisecond):
	case <-ctx.Done():
	}
	return map[string]string{"receipt": call.ID}, nil
}

// findRefund is the `reconcile` tool of demo.refund. A refund that is not in the ledger has not been made.
func findRefund(_ context.Context, call pawl.Call) (any, error) {
	var asked struct {
		CallID string `json:"call_id"`
	}
	if err := json.Unmarshal(call.Args, &asked); err != nil {
		return nil, err
	}
	ledger, err := readText(call.Dir, RefundsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(ledger) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var entry refund
		if err := json.Unmarshal(line, &entry); err != nil {
			return nil, fmt.Errorf("%s: %w", RefundsFile, err)
		}
		if entry.Receipt == asked.CallID {
			return map[string]any{"outcome": "succeeded", "result": map[string]string{"receipt": entry.Receipt}}, nil
		}
	}
	return map[string]string{"outcome": "failed"}, nil
}

func readText(dir, name string) ([]byte, error) {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(text.Reader(file))
}
