// Package cli is pawl's command line, for a program that adds its own tools:
//
//	func main() { os.Exit(cli.Main(pawl.NewFunc("shop.refund", pawl.Write, refund))) }
package cli

import (
	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/cli"
)

// Main runs the command that the process was started with, and gives its exit
// code. Machines may name the built-in functions and funcs.
func Main(funcs ...pawl.Func) int { return cli.Main(funcs...) }
