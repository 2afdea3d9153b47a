package patch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/tool/capture"
)

type checkArgs struct {
	Repo   string     `json:"repo"`
	Base   position   `json:"base"`
	Files  []string   `json:"files"`
	Edits  []edit     `json:"edits"`
	Checks [][]string `json:"checks"`
	Read   []string   `json:"read"`
	Write  []string   `json:"write"`
}

// verdict has a tree and a diff only if it passed.
type verdict struct {
	Passed  bool   `json:"passed"`
	Tree    string `json:"tree"`
	Diff    string `json:"diff"`
	Problem string `json:"problem"`
	Output  string `json:"output"`
}

// check returns an error only for a fault that other edits could not mend. Any other is in the verdict.
func check(ctx context.Context, call pawl.Call, args checkArgs) (*verdict, error) {
	r, err := openRepository(ctx, call, args.Repo)
	if err != nil {
		return nil, err
	}
	for _, path := range args.Write {
		path = absolute(call.Dir, path)
		if r.holds(path) || within(r.dir, path) || within(r.commonDir, path) {
			return nil, fmt.Errorf("write has %s, which would let a check change the repository; name a folder apart from it", path)
		} else if caches := cacheFolder(call); call.Cache != "" && (within(path, caches) || within(caches, path)) {
			return nil, fmt.Errorf("write has %s, which would let a check change the build caches in %s; name a folder apart from them", path, caches)
		}
	}
	s, err := r.newStage(ctx, args.Base)
	if err != nil {
		return nil, err
	}
	defer s.Remove()
	result, err := s.edit(ctx, args.Files, args.Edits)
	if bad, refused := errors.AsType[badEdit](err); refused {
		return &verdict{Problem: "the edits were refused: " + bad.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	if err := s.checkUnmodified(ctx, result.changes); err != nil {
		return nil, err
	} else if len(args.Checks) == 0 {
		return &verdict{Passed: true, Tree: result.tree, Diff: result.diff}, s.checkOut(ctx)
	}
	a := &attempt{stage: s, call: call, args: args, edited: pathsOf(result.changes)}
	if failed, err := a.run(ctx); failed != nil || err != nil {
		return failed, err
	} else if err := a.confirm(ctx); err != nil {
		return nil, err
	}
	return &verdict{Passed: true, Tree: result.tree, Diff: result.diff}, nil
}

// run runs the checks on a new copy. A pass is an error unless they have read the edited sources.
func (a *attempt) run(ctx context.Context) (failed *verdict, err error) {
	if err := a.fillCache(ctx); err != nil {
		return nil, err
	} else if err := a.prepare(ctx); err != nil {
		return nil, err
	}
	sources := slices.DeleteFunc(a.otherSources(), func(name string) bool { return !exists(filepath.Join(a.Path("tree"), name)) })
	unread, unwatched := unopened(a.Path("tree"), sources, func() { failed, err = a.runChecks(ctx) })
	if failed == nil && err == nil && len(unread) > 0 {
		return nil, fmt.Errorf("no check read %q, so their pass is not on the staged code; add a check that builds or runs it", unread[0])
	}
	return failed, errors.Join(err, unwatched)
}

// confirm has checks that passed do so again, if they built something of which an installed copy could have stood in.
func (a *attempt) confirm(ctx context.Context) error {
	if a.call.NoSandbox || len(a.editedBut(recordedExtensions, proseExtensions)) == 0 {
		return nil
	}
	again := &attempt{stage: a.stage, call: a.call, args: a.args, edited: a.edited, doubted: a.installedProducts()}
	if len(again.doubted) == 0 {
		return nil
	} else if err := a.emptyFolders(); err != nil {
		return err
	}
	failed, err := again.run(ctx)
	if failed != nil {
		return fmt.Errorf("%s once it could not use %s, which was not built from the staged code; have the checks use what they build", failed.Problem, again.doubted[0])
	}
	return err
}

// runChecks gives the verdict of the first check that fails, if one does.
func (a *attempt) runChecks(ctx context.Context) (*verdict, error) {
	before := stampAll(a.Path("tree"), a.tracked)
	for _, argv := range a.args.Checks {
		var output capture.Tail
		command := a.commandFor(argv)
		if program, installed := a.installedProgram(command.Argv[0]); installed {
			return nil, fmt.Errorf("the check `%s` %s", strings.Join(argv, " "), a.usedProgram(program))
		}
		command.Stdout, command.Stderr = &output, &output
		exit, err := process.Run(ctx, command)
		if _, notStarted := errors.AsType[*process.StartError](err); notStarted || ctx.Err() != nil {
			return nil, errors.Join(err, ctx.Err())
		}
		var problem string
		if err != nil {
			problem = "failed: " + err.Error()
		} else if exit != 0 {
			problem = fmt.Sprintf("exited %d", exit)
		} else if changed := before.changed(); len(changed) > 0 {
			// What passed would not be what is committed.
			problem = fmt.Sprintf("changed %q, and a check must leave the tracked files alone", slices.Min(changed))
		} else {
			continue
		}
		if cause := a.whyNotStaged(output.String()); cause != "" {
			return nil, fmt.Errorf("the check `%s` %s", strings.Join(argv, " "), cause)
		}
		printed := strings.ReplaceAll(output.String(), command.Dir+string(filepath.Separator), "")
		return &verdict{
			Problem: fmt.Sprintf("the check `%s` %s", strings.Join(argv, " "), problem),
			Output:  strings.ToValidUTF8(printed, "\uFFFD"),
		}, nil
	}
	return nil, nil
}
