package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/builtin/research"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/search/index"
)

// locateIndex requires an index that the user named: a misspelt name must not be
// answered from a sample.
func (a *application) locateIndex() research.Index {
	path, named := a.config().IndexPath()
	return research.Index{Path: path, Required: named}
}

func (a *application) indexCommand() *cobra.Command {
	var subject string
	cmd := a.command("index PATH...", "Index text, web pages, PDFs, Word files and JSON Lines for the research tools", nil)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("expected `pawl index PATH...`; name the files or folders to index")
		}
		return nil
	}
	cmd.ValidArgsFunction = nil
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		a.parsed = true
		if subject == "" && cmd.Flags().Changed("subject") {
			return usagef("--subject is empty, so these documents could never be erased; give one, or leave the flag out")
		}
		return a.updateIndex(cmd.Context(), index.Request{Paths: paths, Subject: subject})
	}
	cmd.Flags().StringVar(&subject, "subject", "", "the `person` or thing that the documents are about, for erase")
	return cmd
}

func (a *application) updateIndex(ctx context.Context, request index.Request) error {
	// Past this many, skips are named on standard error alone.
	const maxListed = 1000
	a.catchSignals(ctx)
	path := a.locateIndex().Path
	x, err := index.Create(ctx, path)
	if err != nil {
		return &exitError{exitUsage, err}
	}
	listed, skipped := []index.Skip{}, 0
	request.Skipped = func(s index.Skip) {
		skipped++
		if len(listed) < maxListed {
			listed = append(listed, s)
		}
		if s.Line > 0 {
			s.Path += fmt.Sprint(":", s.Line)
		}
		a.err.linef("skipped %s: %s", s.Path, s.Reason)
	}
	request.Progress = a.indexProgress()
	summary, err := x.Update(ctx, request)
	a.err.setStatus("")
	if _, missing := errors.AsType[*index.MissingError](err); missing {
		err = &exitError{exitUsage, err}
	}
	if err := errors.Join(err, x.Close()); isStop(err) {
		a.err.line("pawl: stopped; the index is as it was")
		return &exitError{code: exitStopped}
	} else if err != nil {
		return err
	}
	if a.json {
		a.out.json(struct {
			Index         string `json:"index"`
			index.Summary `json:",inline"`
			Skipped       int          `json:"skipped"`
			Skips         []index.Skip `json:"skips"`
		}{path, summary, skipped, listed})
	}
	if summary.Found()+summary.Removed == 0 {
		return errors.New("no document was found, so the index is as it was")
	} else if !a.json {
		a.out.linef("%d added, %d updated, %d unchanged, %d removed, %d skipped", summary.Added, summary.Updated, summary.Unchanged, summary.Removed, skipped)
		a.out.linef("%s holds %s", path, text.Count(summary.Documents, "document"))
	}
	return nil
}

// indexProgress redraws a terminal's last line, and gives a log a line now and then.
func (a *application) indexProgress() func(string, index.Summary) {
	const logEvery = 1000
	var drawn time.Time
	return func(path string, s index.Summary) {
		if !a.err.terminal && s.Found()%logEvery == 0 && s.Found() > 0 {
			a.err.linef("read %s", text.Count(s.Found(), "document"))
		} else if a.err.terminal && time.Since(drawn) > 100*time.Millisecond {
			drawn = time.Now()
			a.err.setStatus(fmt.Sprintf("read %s: %s", text.Count(s.Found(), "document"), text.Clip(text.Inert(path), 50)))
		}
	}
}

// eraseDocuments gives how many documents it removed. With no index there are none,
// unless the user named one.
func (a *application) eraseDocuments(ctx context.Context, subjects []string) (int, error) {
	where := a.locateIndex()
	x, err := index.Open(ctx, where.Path)
	if errors.Is(err, index.ErrNone) && (!where.Required || !a.noIndex()) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	n, err := x.Erase(ctx, subjects...)
	return n, errors.Join(err, x.Close())
}

func (a *application) noIndex() bool {
	_, err := os.Stat(a.locateIndex().Path)
	return errors.Is(err, os.ErrNotExist)
}
