package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// UploadLifetime is how long an upload can be used. A run that has used it holds the file from then on.
const UploadLifetime = 24 * time.Hour

// Upload keeps a file for the holder of a token, who alone can then give its reference to a run.
func (r *Runner) Upload(ctx context.Context, by core.Person, f file.File) error {
	return r.Store.HoldFile(ctx, journal.Holder{Uploader: StarterName(by)}, f, r.now().Add(UploadLifetime))
}

// SweepFiles drops the uploads that no run has used in time.
func (r *Runner) SweepFiles(ctx context.Context) error { return r.Store.SweepFiles(ctx, r.now()) }

// FindFile gives the run's file that has a digest or a name, or fails with [journal.ErrNotFound].
func (run *Run) FindFile(name string) (file.File, error) {
	for _, f := range run.Files() {
		if name == f.Digest.String() || name == f.Name() {
			return f, nil
		}
	}
	return file.File{}, fmt.Errorf("the file %q of the run %s: %w", text.Clip(name, 100), run.ID(), journal.ErrNotFound)
}

// CopyFile writes the bytes of a file that the run has.
func (run *Run) CopyFile(ctx context.Context, to io.Writer, f file.File) error {
	return journal.CopyFile(ctx, to, run.runner.Store, f)
}

// withStore gives a request whose files can be read. The core has put only the run's own in it.
func withStore(ctx context.Context, request model.Request, store journal.Files) *model.Request {
	request.CopyFile = func(to io.Writer, f file.File) error { return journal.CopyFile(ctx, to, store, f) }
	return &request
}

// takeFiles gives a person's value as it is recorded, with references for its files and with its secrets hidden.
func takeFiles(of *schema.Schema, v any, secrets *secret.Set) (intake.Taken, error) {
	t, err := intake.Take(of, v)
	if err == nil {
		t.Value, err = secrets.Value(t.Value), refuseSecrets(t.Files, secrets)
	}
	if err != nil {
		return t, badInput("a file can't be taken: %w", err)
	}
	return t, nil
}

// refuseSecrets is for files, in which a secret can't be hidden without damage to them.
func refuseSecrets(files []file.File, secrets *secret.Set) error {
	const windowBytes, overlapBytes = 1 << 20, 64 << 10
	for _, f := range files {
		for content, from := f.Content(), 0; from < len(content); from += windowBytes - overlapBytes {
			if window := content[from:min(from+windowBytes, len(content))]; secrets.Text(window) != window {
				return errors.New("a file holds one of the machine's secrets, and a file is stored as it is")
			}
		}
	}
	return nil
}

// filesGiven lists the files that a person gives to a run with a value. A reference counts only if
// it is to their own upload, or to a file of the run own, which may be nil. Whether the store has
// the file for someone else makes no difference to the answer.
func (r *Runner) filesGiven(ctx context.Context, t intake.Taken, by core.Person, own *Run) ([]file.File, error) {
	files := t.Files
	for _, named := range t.Named {
		f, err := r.Store.Upload(ctx, StarterName(by), named.Digest, r.now())
		if own != nil && errors.Is(err, journal.ErrNotFound) {
			f, _ = own.File(named.Digest)
		}
		switch {
		case err != nil && !errors.Is(err, journal.ErrNotFound):
			return nil, err
		case f != named:
			return nil, badInput("no upload of yours in the last %.0f hours has the reference %s; upload the file, or give its bytes",
				UploadLifetime.Hours(), text.Clip(string(value.Canonical(named)), 200))
		case !slices.Contains(files, f):
			files = append(files, f)
		}
	}
	return files, nil
}

// takeDecisionFiles takes the files out of a signal's payload, or of the result that a person gives a call.
func (run *Run) takeDecisionFiles(ctx context.Context, in *core.Input, secrets *secret.Set) error {
	var of *schema.Schema
	//exhaustive:ignore No other kind matters here.
	switch in.Kind {
	case core.InputSignal:
		of = run.Machine().Signals[in.Name]
	case core.InputResolve:
		for _, w := range run.Run.View().Waiting {
			if w.Kind == core.ForUnknown && w.ID == in.ID {
				of = run.Machine().Tools[w.Tool].Result
			}
		}
	}
	t, err := takeFiles(of, in.Value, secrets)
	if err != nil {
		return err
	}
	// With no result, where one is needed, the run would fail after a write that took effect.
	if in.Kind == core.InputResolve && in.Outcome == machine.Succeeded && t.Value == nil && of.Check(nil) != nil {
		return badInput("the run needs the call's result, which must fit %s", text.Clip(string(value.Canonical(of.Source.Value())), 1000))
	}
	if in.Value = t.Value; in.By != nil {
		in.Files, err = run.runner.filesGiven(ctx, t, *in.By, run)
	}
	return err
}

// withFiles takes the files out of a tool's result. MCP's blocks are left as they came for an outside
// agent, and for a state whose tool declares no file.
func withFiles(e core.Effect, r tool.Result, secrets *secret.Set) tool.Result {
	of, forModel := e.Tool.Result, e.Proposed && e.Ticket == ""
	unfit := func(err error) tool.Result {
		r.Value, r.Raw, r.Files, r.Unfit = nil, nil, nil, "the result: "+err.Error()
		return r
	}
	lifted := r.Raw != nil && r.Raw.MCP != "" && (forModel || of.HasFiles())
	if lifted {
		if err := takeBlocks(&r, of); err != nil {
			return unfit(err)
		}
	}
	if r.IsError || r.Exit != 0 || r.Status/100 > 2 { // Its schema is that of a success.
		of = nil
	}
	t, err := intake.Take(of, r.Value)
	if err != nil {
		return unfit(err)
	}
	if len(t.Files) > 0 { // What the tool wrote has their base64.
		r.Value, r.Raw, r.Files = t.Value, nil, append(r.Files, t.Files...)
	}
	if err := refuseSecrets(r.Files, secrets); err != nil {
		return unfit(err)
	}
	if e.Tool.Result.HasFiles() || len(r.Files) > 0 { // Its back end left room for them.
		if size, _ := value.Measure(r.Value); size > e.Tool.MaxOutputBytes {
			r.Value, r.Raw, r.Files, r.Unfit = nil, nil, nil, capture.TooLarge(e.Tool.MaxOutputBytes)
		}
	}
	return r
}

// takeBlocks takes the files out of an MCP result. If the tool declares a file or a list of them, they are its value.
func takeBlocks(r *tool.Result, of *schema.Schema) error {
	rest, files, leftOut := intake.Blocks(r.Raw.MCP)
	if rest == r.Raw.MCP && !of.HasFiles() {
		return nil
	}
	r.Raw, r.Files = &tool.Raw{MCP: rest}, files
	r.Value, r.Unfit = tool.ParseOutput(r.Raw.Output())
	switch {
	case r.IsError || !of.IsFile() && !of.IsFileList():
	case leftOut != nil:
		return leftOut
	case of.IsFileList():
		list := make([]any, len(files))
		for i, f := range files {
			list[i] = f.Value()
		}
		r.Value = list
	case len(files) == 1:
		r.Value = files[0].Value()
	default:
		return fmt.Errorf("expected one image or PDF among its blocks, and found %d", len(files))
	}
	return nil
}

// holdFiles stores the files that a record brings, ahead of that record. The first also brings those
// of the machine and its descendants, whose runs may start in a process that has only the definition.
func (run *Run) holdFiles(ctx context.Context, in *core.Input) error {
	brought := in.Brings()
	files := brought
	if in.Kind == core.InputStart {
		for _, m := range run.Machine().Family() {
			files = append(slices.Clip(files), m.Files...)
		}
	}
	for _, f := range files {
		err := run.patience.retry(func() error {
			return run.runner.Store.HoldFile(ctx, journal.Holder{Run: run.ID()}, f, run.runner.now().Add(UploadLifetime))
		})
		if errors.Is(err, journal.ErrNotFound) {
			return badInput("the store no longer has the file %s; give it again", f.Digest)
		} else if err != nil {
			return err
		}
	}
	for i, f := range brought { // The run keeps its origin, and must not keep the bytes with it.
		brought[i] = f.Reference()
	}
	return nil
}
