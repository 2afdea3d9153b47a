package sql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/data/value"
)

// SQLite can't be interrupted within a function, and one LIKE or instr can take
// minutes. So a query runs in a reader: this binary again, which can be killed.
// It gets the call's arguments on its standard input. The last line of its standard
// output is a JSON value: the result, or the text of an error.

// readerArgument comes before the database's file in a reader's arguments.
const readerArgument = "pawl-sqlite-reader"

func init() {
	if len(os.Args) != 3 || os.Args[1] != readerArgument {
		return
	}
	reply, err := read(os.Args[2], os.Stdin)
	if err != nil {
		reply = value.Canonical(toText(err.Error()))
	}
	// Another package's init may have left a line unfinished.
	_, _ = os.Stdout.Write(append([]byte("\n"), reply...))
	// os.Exit has hooks that pause or write in race and coverage builds.
	syscall.Exit(0)
}

func read(file string, stdin io.Reader) ([]byte, error) {
	args, err := io.ReadAll(stdin)
	if err != nil {
		return nil, err
	}
	r, err := newRequest(args)
	if err != nil {
		return nil, err
	} else if err := r.inSQLite(file); err != nil {
		return nil, err
	}
	return value.Marshal(r)
}

func runInReader(ctx context.Context, call pawl.Call, file string) (any, error) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(call.Dir, file)
	}
	// An absolute path is never read as a URI, whose options could undo the flags.
	file, err := filepath.Abs(file)
	if info, missing := os.Stat(file); err != nil || missing != nil || !info.Mode().IsRegular() {
		return nil, errors.New("the tool's variable is no postgres:// URL, and names no file; a path is from the machine's folder")
	}
	self, err := process.Self()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	exit, err := process.Run(ctx, process.Command{
		Argv: []string{self, readerArgument, file}, Env: os.Environ(), Stdin: bytes.NewReader(call.Args), Stdout: &out,
	})
	if err != nil {
		return nil, fmt.Errorf("SQLite's process: %w", err)
	} else if exit != 0 {
		return nil, fmt.Errorf("SQLite's process exited with status %d", exit)
	}
	reply, err := value.Parse(out.Bytes()[bytes.LastIndexByte(out.Bytes(), '\n')+1:])
	if message, failed := reply.(string); failed {
		return nil, errors.New(message)
	}
	return reply, err
}
