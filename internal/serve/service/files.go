package service

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/journal"
)

// sweepFilesEvery is how often a server drops the uploads that no run has used in time.
const sweepFilesEvery = 10 * time.Minute

// Upload keeps a file for a person, who may then put its reference in a run's input or in a signal.
// size is what the body says that it holds, or is negative.
func (s *Service) Upload(ctx context.Context, who core.Person, body io.Reader, size int64) (file.File, error) {
	if err := Allow(who, Start); err != nil {
		return file.File{}, err
	}
	f, err := intake.Read(body, size)
	if err != nil {
		return f, &core.BadInput{Err: fmt.Errorf("the body is no file: %w", err)}
	}
	return f.Reference(), s.Runner.Upload(ctx, who, f)
}

// File finds a file of a run that a person may read, by its digest or its name. write copies its bytes.
func (s *Service) File(ctx context.Context, who core.Person, id journal.RunID, name string) (f file.File, write func(io.Writer) error, err error) {
	run, err := s.Load(ctx, who, id, nil)
	if err == nil {
		f, err = run.FindFile(name)
	}
	return f, func(to io.Writer) error { return run.CopyFile(ctx, to, f) }, err
}

// SweepFiles drops lapsed uploads until ctx ends.
func (s *Service) SweepFiles(ctx context.Context) {
	tick := time.NewTicker(sweepFilesEvery)
	defer tick.Stop()
	for ctx.Err() == nil {
		if err := s.Runner.SweepFiles(ctx); err != nil && ctx.Err() == nil {
			s.Log.WarnContext(ctx, "lapsed uploads could not be dropped", "error", err)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}
