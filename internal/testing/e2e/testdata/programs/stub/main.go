// Command stub is a tool that takes each of its arguments as a step:
//
//	record      add the call's id and arguments to ledger.jsonl
//	find        reconcile: say whether ledger.jsonl has the call asked about
//	echo        print the arguments
//	cat=FILE    print a file
//	env         print the environment's names, as a list
//	leak=NAME   print a variable's value on both outputs
//	mark=FILE   add a line to a file
//	await=FILE  wait until a file exists
//	pause=TIME  take some time
//	exit=N      end with a status
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const ledger = "ledger.jsonl"

func main() {
	args, err := io.ReadAll(os.Stdin)
	check(err)
	for _, word := range os.Args[1:] {
		name, operand, _ := strings.Cut(word, "=")
		step(name, operand, bytes.TrimSpace(args))
	}
}

func step(name, operand string, args []byte) {
	switch name {
	case "record":
		appendLine(ledger, fmt.Sprintf(`{"call":%q,"args":%s}`, os.Getenv("PAWL_CALL_ID"), args))
	case "find":
		find(args)
	case "echo":
		fmt.Printf("%s\n", args)
	case "cat":
		data, err := os.ReadFile(operand)
		check(err)
		fmt.Printf("%s", data)
	case "env":
		var names []string
		for _, variable := range os.Environ() {
			names = append(names, strings.Split(variable, "=")[0])
		}
		slices.Sort(names)
		check(json.NewEncoder(os.Stdout).Encode(names))
	case "leak":
		fmt.Fprintln(io.MultiWriter(os.Stdout, os.Stderr), "bad token", os.Getenv(operand))
	case "mark":
		appendLine(operand, os.Getenv("PAWL_CALL_ID"))
	case "await":
		for _, err := os.Stat(operand); err != nil; _, err = os.Stat(operand) {
			time.Sleep(5 * time.Millisecond)
		}
	case "pause":
		length, err := time.ParseDuration(operand)
		check(err)
		time.Sleep(length)
	case "exit":
		status, err := strconv.Atoi(operand)
		check(err)
		os.Exit(status)
	default:
		log.Fatalf("there is no step %q", name)
	}
}

func find(args []byte) {
	var asked struct {
		CallID string `json:"call_id"`
	}
	check(json.Unmarshal(args, &asked))
	lines, err := os.ReadFile(ledger)
	if !errors.Is(err, fs.ErrNotExist) {
		check(err)
	}
	if bytes.Contains(lines, []byte(strconv.Quote(asked.CallID))) {
		fmt.Println(`{"outcome": "succeeded", "result": "found"}`)
	} else {
		fmt.Println(`{"outcome": "failed"}`)
	}
}

// appendLine makes one write, so a kill leaves all of the line or none.
func appendLine(name, line string) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	check(err)
	_, err = file.WriteString(line + "\n")
	check(errors.Join(err, file.Close()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
