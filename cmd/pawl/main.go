// Command pawl runs LLM agents inside a state machine that the model cannot change.
package main

import (
	"os"

	"github.com/pawl/pawl/cli"
)

func main() { os.Exit(cli.Main()) }
