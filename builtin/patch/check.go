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
	"github.com/pawl/pawl/internal/backend/sandbox"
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

// check fails only for what no other edits could mend.
func check(ctx context.Context, call pawl.Call, args checkArgs) (*verdict, error) {
	r, err := openRepository(ctx, call, args.Repo)
	if err != nil {
		return nil, err
	}
	for _, path := range args.Write {
		if path = absolute(call.Dir, path); r.holds(path) || within(r.dir, path) || within(r.commonDir, path) {
			return nil, fmt.Errorf("write has %s, which would let a check change the repository; name a folder apart from it", path)
		}
	}
	s, err := r.newStage(ctx, args.Base)
	if err != nil {
		return nil, err
	}
	defer s.remove()
	result, err := s.edit(ctx, args.Files, args.Edits)
	if bad, refused := errors.AsType[badEdit](err); refused {
		return &verdict{Problem: "the edits were refused: " + bad.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	if err := s.unmodified(ctx, result.changes); err != nil {
		return nil, err
	} else if err := s.checkOut(ctx); err != nil {
		return nil, err
	}
	cache := r.cache(call)
	cache.lend(s.path("cache"))
	if failed, err := s.runChecks(ctx, call, args); failed != nil || err != nil {
		return failed, err
	}
	cache.offer(s.path("cache"), result.tree)
	return &verdict{Passed: true, Tree: result.tree, Diff: result.diff}, nil
}

// runChecks gives the verdict of the first check that fails, if one does.
func (s *stage) runChecks(ctx context.Context, call pawl.Call, args checkArgs) (*verdict, error) {
	command, before := s.command(call, args), stampAll(s.path("tree"), s.tracked)
	for _, argv := range args.Checks {
		var output capture.Tail
		command.Argv, command.Stdout, command.Stderr = argv, &output, &output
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
		printed := strings.ReplaceAll(output.String(), command.Dir+string(filepath.Separator), "")
		return &verdict{
			Problem: fmt.Sprintf("the check `%s` %s", strings.Join(argv, " "), problem),
			Output:  strings.ToValidUTF8(printed, "\uFFFD"),
		}, nil
	}
	return nil, nil
}

// command is all of a check but its argv and streams.
func (s *stage) command(call pawl.Call, args checkArgs) process.Command {
	tree, home, cache := s.path("tree"), s.path("home"), s.path("cache")
	env := override([]string{"XDG_CACHE_HOME=" + cache, "GOCACHE=" + filepath.Join(cache, "go-build"), "GIT_CEILING_DIRECTORIES=" + s.dir}, call.Env)
	command := process.Command{Dir: tree, Env: sandbox.Environment(env, home)}
	if call.NoSandbox {
		return command
	}
	command.Sandbox = &sandbox.Policy{Read: sandbox.ForPrograms(command.Env, tree), Write: []string{tree, home, cache}, Hide: call.Hide}
	for _, path := range args.Read {
		command.Sandbox.Read = append(command.Sandbox.Read, absolute(call.Dir, path))
	}
	for _, path := range args.Write {
		command.Sandbox.Write = append(command.Sandbox.Write, absolute(call.Dir, path))
	}
	return command
}
