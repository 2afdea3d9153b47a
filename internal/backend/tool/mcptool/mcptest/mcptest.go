// Package mcptest is an MCP server for tests, which misbehaves on request. It
// writes the protocol by hand, so that it can say what no SDK would.
//
// Its tools are listed two to a page:
//
//	echo    returns its arguments as structured content
//	write   does what its argument "then" says: see [Server]
//	raw     answers with the JSON members in its argument "members", such as `"result":{}`
//	big     returns "bytes" bytes of text, as an error if "is_error"
//	env     returns its environment and folder
//	spawn   starts a process that never ends (stdio only)
//	change  does what [Server.Change] does, and announces it
//	last    returns the text "last page"
package mcptest

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Name, as the first argument of a binary that imports this package, makes it a
// server on stdio.
const Name = "mcptest-server"

// Server describes a server. It keeps its state in files, which outlast a restart.
//
// After its call is on record, the tool "write" does as "then" says:
//
//	(absent)  answers {"written": true}
//	error     answers with isError
//	die       ends, or over HTTP drops the connection, without an answer
//	hang      never answers
//	wait      answers once the file "go" exists in Dir
//	deaf      answers, then reads no more and soon exits (stdio only)
//	ask       asks the client for input, and passes on its error (stdio only)
type Server struct {
	// Dir holds the files "calls", "pids" and "changed". Empty is the working folder.
	Dir string
	// Quiet makes it unable to announce a change of tools.
	Quiet bool
	// Stubborn makes it stay when its standard input closes.
	Stubborn bool
	// Endless makes its list of tools go on forever.
	Endless bool
	// Stream makes it answer over HTTP with server-sent events.
	Stream bool
}

func init() {
	if len(os.Args) > 1 && os.Args[1] == Name {
		Main(os.Args[2:])
	}
}

// Main serves stdio, then exits. The flags are -dir, -quiet, -stubborn and -endless.
func Main(args []string) {
	var s Server
	flags := flag.NewFlagSet(Name, flag.ExitOnError)
	flags.StringVar(&s.Dir, "dir", "", "where state is kept")
	flags.BoolVar(&s.Quiet, "quiet", false, "announce no change")
	flags.BoolVar(&s.Stubborn, "stubborn", false, "stay when standard input closes")
	flags.BoolVar(&s.Endless, "endless", false, "list tools forever")
	_ = flags.Parse(args)
	s.note("pids", strconv.Itoa(os.Getpid()))
	s.serveStdio()
	if s.Stubborn {
		time.Sleep(time.Hour)
	}
	exit(0)
}

// exit is not os.Exit, whose hooks pause or write in race and coverage builds.
func exit(status int) { syscall.Exit(status) }

// Argv starts the server from the running binary.
func (s Server) Argv() []string {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return []string{
		self, Name, "-dir=" + s.Dir, "-quiet=" + strconv.FormatBool(s.Quiet),
		"-stubborn=" + strconv.FormatBool(s.Stubborn), "-endless=" + strconv.FormatBool(s.Endless),
	}
}

// Calls lists every call received, as "TOOL CALL_ID".
func (s Server) Calls() []string { return s.notes("calls") }

// Pids lists every process that has been a server, or was started by one.
func (s Server) Pids() (pids []int) {
	for _, line := range s.notes("pids") {
		pid, _ := strconv.Atoi(line)
		pids = append(pids, pid)
	}
	return pids
}

// Change alters the schema of "write", reorders that of "echo", and removes "last".
func (s Server) Change() { s.note("changed", "") }

// Release lets the calls of "write" that wait go on.
func (s Server) Release() { s.note("go", "") }

func (s Server) has(file string) bool {
	_, err := os.Stat(filepath.Join(s.Dir, file))
	return err == nil
}

func (s Server) note(file, line string) {
	f, err := os.OpenFile(filepath.Join(s.Dir, file), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = f.WriteString(line + "\n")
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		panic(err)
	}
}

func (s Server) notes(file string) []string {
	data, _ := os.ReadFile(filepath.Join(s.Dir, file))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}
