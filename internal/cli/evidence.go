package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/evidence/keyfile"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

func (a *application) exportCommand() *cobra.Command {
	var output string
	cmd := a.command("export RUN", "Write a run and its children as one evidence file", func(ctx context.Context, args []string) error {
		return a.withRun(ctx, args[0], func(r *runner.Runner, id journal.RunID) error {
			export := func(w io.Writer) error { return evidence.Export(ctx, w, r.Store, id) }
			switch toFile := output != "" && output != "-"; {
			case toFile && a.isOwnFile(output):
				return usagef("%s is a file of the store; export to another", output)
			case toFile:
				err := replaceFile(output, export)
				if err == nil && a.json {
					a.out.json(map[string]string{"run": string(id), "output": output})
				}
				return err
			case a.out.terminal:
				return export(&jsonLines{console: a.out})
			}
			return export(a.out.file)
		})
	})
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`, whole or not at all")
	return cmd
}

// isOwnFile reports whether a file is the store, its log or its key.
func (a *application) isOwnFile(name string) bool {
	file, err := os.Stat(name)
	for _, own := range []string{a.storePath(), a.storePath() + "-wal", a.storePath() + "-shm", a.keyFile().Path} {
		if info, missing := os.Stat(own); err == nil && missing == nil && os.SameFile(file, info) {
			return true
		}
	}
	return false
}

// replaceFile leaves a file as it was unless all is written. A new one is private.
// What is no plain file, such as a pipe or a link, is written through.
func replaceFile(name string, write func(io.Writer) error) error {
	info, err := os.Lstat(name)
	through := err == nil && !info.Mode().IsRegular()
	var file *os.File
	if through {
		file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	} else {
		file, err = os.CreateTemp(filepath.Dir(name), ".pawl-export-")
	}
	if err != nil {
		return usagef("%s can't be written: %v", name, errors.Unwrap(err))
	} else if through {
		return errors.Join(write(file), file.Close())
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

// jsonLines passes lines of JSON to a terminal, with what would act on it escaped.
type jsonLines struct {
	console *console
	rest    []byte
}

func (w *jsonLines) Write(data []byte) (int, error) {
	w.rest = append(w.rest, data...)
	end := bytes.LastIndexByte(w.rest, '\n') + 1
	w.console.write(inertJSON(w.rest[:end]))
	w.rest = w.rest[end:]
	return len(data), nil
}

type verifiedJSON struct {
	report.Verdict
	Runs    int64               `json:"runs"`
	Signers []journal.PublicKey `json:"signers"`
	Pinned  bool                `json:"pinned"`
	Trial   bool                `json:"trial,omitzero"`
}

func (a *application) verifyCommand() *cobra.Command {
	var names []string
	cmd := a.command("verify FILE", "Check an evidence file, with no store, model or tool", func(ctx context.Context, args []string) error {
		var keys []journal.PublicKey
		for _, name := range names {
			more, err := keyfile.Public(name)
			if err != nil && strings.Contains(name, "PRIVATE KEY") {
				return usagef("--key takes a private key only as a file; give its name, or the public key")
			} else if err != nil {
				return usagef("--key %s: %v", name, err)
			}
			keys = append(keys, more...)
		}
		v, err := verifyFile(ctx, args[0], keys)
		if path, ok := errors.AsType[*fs.PathError](err); ok {
			err = path.Err
		}
		if err != nil {
			return usagef("%s can't be read: %v", args[0], err)
		}
		return a.printVerified(args[0], v)
	})
	cmd.Flags().StringArrayVar(&names, "key", nil, "accept only this signer: a public `key`, or a key's file; may be repeated")
	return cmd
}

func verifyFile(ctx context.Context, name string, keys []journal.PublicKey) (evidence.Verdict, error) {
	if name == "-" {
		return evidence.Verify(ctx, os.Stdin, keys...)
	}
	file, err := os.Open(name)
	if err != nil {
		return evidence.Verdict{}, err
	}
	defer file.Close()
	return evidence.Verify(ctx, file, keys...)
}

const originNotShown = "This shows consistency, not origin: anyone can sign. Name the signer that you expect with --key."

func (a *application) printVerified(file string, v evidence.Verdict) (err error) {
	switch {
	case !v.Valid && v.Problem.Newer:
		err = fmt.Errorf("%s can't be checked here: %s", file, v.Problem.Reason)
	case !v.Valid && v.Problem.Run == "":
		err = fmt.Errorf("%s:%d: %s; `pawl export` writes an evidence file", file, v.Line, v.Problem.Reason)
	case !v.Valid:
		err = fmt.Errorf("%s:%d: %w", file, v.Line, v.Problem)
	case !v.Complete:
		err = fmt.Errorf("%s:%d: the journal of run %s is incomplete, stopping before record %d: %s", file, v.Line, v.Gap.Run, v.Gap.Seq, v.Gap.Reason)
	}
	trial := v.Origin != nil && (v.Origin.Trial || v.Origin.Fork != nil)
	if a.json {
		a.out.json(verifiedJSON{report.OfVerdict(v, err), v.Runs, v.Signers, v.Pinned, trial})
		if err == nil && !v.Pinned {
			a.err.line(originNotShown)
		}
	}
	if a.json || err != nil {
		return err
	}
	a.out.spans(validLine(v.Run, v)...)
	a.printErasure(v.Erasure)
	if trial {
		a.out.field("trial", "it is a fork or a trial, so its records may tell of calls that were not made")
	}
	for _, key := range v.Signers {
		a.out.field("signer", key.String())
	}
	if v.Pinned {
		a.out.line("Every seal is by a key that you named.")
	} else {
		a.out.line(originNotShown)
	}
	return nil
}

func (a *application) keyFile() *keyfile.File { return a.config().KeyFile() }

func (a *application) keyCommand() *cobra.Command {
	return a.command("key", "Print the public key that seals runs, for `verify --key`", func(context.Context, []string) error {
		file := a.keyFile()
		_, absent := os.Stat(file.Path)
		key, err := file.Key()
		if err != nil {
			return &exitError{exitUsage, err}
		} else if absent != nil {
			a.err.linef("There was no key, so one was made: %s", file.Path)
		}
		if public := journal.PublicKeyOf(key).String(); a.json {
			a.out.json(map[string]string{"key": public, "file": file.Path})
		} else {
			a.out.line(public)
		}
		return nil
	})
}
