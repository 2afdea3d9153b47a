// Package code gives a machine one tool, code.run, that runs a program's source in
// the sandbox. The machine binds the command that runs it.
package code

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/scratch"
)

const (
	defaultSeconds = 10
	// maxOutputBytes is for each of the two streams.
	maxOutputBytes = 64 << 10
)

const argsSchema = `{"type": "object", "required": ["command", "code"], "additionalProperties": false, "properties": {
	"command": {"type": "array", "minItems": 1, "items": {"type": "string"}},
	"code": {"type": "string", "maxLength": 1000000, "description": "The whole program. Print what you want to see."},
	"file": {"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$", "description": "The name that it is saved under: main unless given."},
	"stdin": {"type": "string", "maxLength": 1000000},
	"seconds": {"type": "integer", "minimum": 1, "maximum": 300, "description": "The time limit: 10 unless given."}}}`

const resultSchema = `{"type": "object", "required": ["exit", "stdout", "stderr", "stopped"], "properties": {
	"exit": {"type": "integer"}, "stdout": {"type": "string"}, "stderr": {"type": "string"},
	"stopped": {"type": "string", "enum": ["", "time", "output", "signal"]}}}`

// Funcs returns the tool code.run.
func Funcs() []pawl.Func {
	return []pawl.Func{{
		Name: "code.run", Effect: pawl.Read, Args: argsSchema, Result: resultSchema, Bind: []string{"command"}, Sandboxed: true, Run: run,
		Description: "Run a program in an empty folder, with no network. Nothing is kept between calls. " +
			"Unless stopped is empty, it says why the program was cut short.",
	}}
}

type arguments struct {
	Command []string `json:"command"`
	Code    string   `json:"code"`
	File    string   `json:"file"`
	Stdin   string   `json:"stdin"`
	Seconds int64    `json:"seconds"`
}

type result struct {
	Exit    int    `json:"exit"`
	Stdout  string `json:"stdout"`
	Stderr  string `json:"stderr"`
	Stopped string `json:"stopped"`
}

func run(ctx context.Context, call pawl.Call) (any, error) {
	var args arguments
	if err := json.Unmarshal(call.Args, &args); err != nil {
		return nil, err
	}
	args.File = cmp.Or(args.File, "main")
	// The schema requires this too, but a machine may replace the schema.
	if len(args.Command) == 0 || !filepath.IsLocal(args.File) || strings.HasPrefix(args.File, "-") {
		return nil, errors.New("command must name a program, and file must be a plain name")
	}
	// Go ignores a module that lies directly in TMPDIR, so the program runs in another folder.
	dir, err := scratch.New("", "work", "home")
	if err != nil {
		return nil, err
	}
	defer dir.Remove()
	work, home := dir.Path("work"), dir.Path("home")
	if err := os.WriteFile(filepath.Join(work, args.File), []byte(args.Code), 0o600); err != nil {
		return nil, err
	}
	limited, stop := context.WithTimeout(ctx, time.Duration(cmp.Or(args.Seconds, defaultSeconds))*time.Second)
	defer stop()
	stdout, stderr := &head{overflow: stop}, &head{overflow: stop}
	command := process.Command{
		Argv: append(args.Command, args.File), Dir: work, Env: sandbox.Environment(call.Env, home),
		Stdin: strings.NewReader(args.Stdin), Stdout: stdout, Stderr: stderr,
	}
	if !call.NoSandbox {
		command.Sandbox = &sandbox.Policy{
			Read: sandbox.ForPrograms(command.Env, work), Write: []string{work, home}, Hide: call.Hide, MachineDir: call.Dir,
		}
	}
	exit, err := process.Run(limited, command)
	if _, notStarted := errors.AsType[*process.StartError](err); notStarted || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	out := result{Exit: -1, Stdout: stdout.text(), Stderr: stderr.text()}
	switch {
	case stdout.full || stderr.full:
		out.Stopped = "output"
	case err == nil:
		out.Exit = exit
	case limited.Err() != nil:
		out.Stopped = "time"
	default:
		out.Stopped = "signal"
	}
	return out, nil
}

// head keeps the start of a stream, and calls overflow when there is more.
type head struct {
	data     []byte
	full     bool
	overflow func()
}

func (h *head) Write(p []byte) (int, error) {
	room := maxOutputBytes - len(h.data)
	h.data = append(h.data, p[:min(len(p), room)]...)
	if len(p) > room {
		h.full = true
		h.overflow()
	}
	return len(p), nil
}

func (h *head) text() string { return strings.ToValidUTF8(string(h.data), "\uFFFD") }
