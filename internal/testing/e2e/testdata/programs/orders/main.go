// Command orders is the shop of the refund machine. `orders get` looks in
// orders.json, and `orders refund` adds a line to refunds.jsonl. While a file
// named "faulty" exists, a refund pays and then reports an error.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
)

func main() {
	var args struct {
		OrderID string `json:"order_id"`
		Cents   int64  `json:"cents"`
	}
	check(json.NewDecoder(os.Stdin).Decode(&args))
	if os.Args[1] == "get" {
		var orders map[string]json.RawMessage
		data, err := os.ReadFile("orders.json")
		check(errors.Join(err, json.Unmarshal(data, &orders)))
		if orders[args.OrderID] == nil {
			log.Fatal("no such order")
		}
		fmt.Printf("%s\n", orders[args.OrderID])
		return
	}
	ledger, err := os.OpenFile("refunds.jsonl", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	check(err)
	check(errors.Join(json.NewEncoder(ledger).Encode(args), ledger.Close()))
	if _, err := os.Stat("faulty"); err == nil {
		log.Fatal("the bank hung up")
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
