package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/builtin/code"
	"github.com/pawl/pawl/builtin/demo"
	"github.com/pawl/pawl/builtin/file"
	"github.com/pawl/pawl/builtin/patch"
	"github.com/pawl/pawl/builtin/research"
	"github.com/pawl/pawl/builtin/screening"
	"github.com/pawl/pawl/builtin/sql"
	"github.com/pawl/pawl/builtin/tofu"
	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/telemetry"
	_ "github.com/pawl/pawl/postgres" // for --store postgres://…
)

func (a *application) config() app.Config {
	return app.Config{Store: a.store, Index: a.index, Funcs: a.funcs}
}

// storeLocation may hold a password. storeName is for messages, and storePath is
// where the store's files on this host lie.
func (a *application) storeLocation() string { return a.config().StoreLocation() }
func (a *application) storeName() string     { return store.Name(a.storeLocation()) }
func (a *application) storePath() string     { return a.config().StorePath() }

// withBuiltins gives the built-in functions, and more that may replace them.
func (a *application) withBuiltins(more []tool.Func) map[string]tool.Func {
	funcs := map[string]tool.Func{}
	for _, f := range slices.Concat(tofu.Funcs(), demo.Funcs(), file.Funcs(), screening.Funcs(), patch.Funcs(), research.Funcs(a.locateIndex), sql.Funcs(), code.Funcs(), more) {
		funcs[f.Name] = f
	}
	return funcs
}

func (a *application) newHost() *runner.Host { return a.config().Host() }

// withStore opens the store, making it if need be. host, unless nil, is one that a run
// has been checked against, and so has its models open already.
func (a *application) withStore(ctx context.Context, host *runner.Host, use func(*runner.Runner) error) error {
	a.catchSignals(ctx)
	r, err := app.Open(ctx, a.config())
	if err != nil {
		return &exitError{exitUsage, err}
	}
	r.Host, r.Stopping = cmp.Or(host, r.Host), sync.OnceFunc(a.sayStopping)
	r.StoreUnavailable = func(run journal.RunID, fault error) {
		a.err.linef("pawl: the run %s keeps its results, and waits for its store: %v", run, fault)
	}
	return cmp.Or(a.withTracing(ctx, r, use), r.Store.Close())
}

// withTracing sends the spans of what use does, if the environment asks for them. A
// setting that is wrong stops no command.
func (a *application) withTracing(ctx context.Context, r *runner.Runner, use func(*runner.Runner) error) error {
	log := a.logger(slog.LevelWarn)
	if tracer, err := telemetry.NewTracer(ctx, r.Store, version(), log); err != nil {
		log.Warn("no spans will be sent", "error", err)
	} else if tracer != nil {
		defer tracer.Close()
		r.Observers = append(r.Observers, tracer)
	}
	return use(r)
}

func (a *application) sayStopping() {
	a.err.linef("pawl: stopping; writes in flight have %s to finish. Ctrl-C again ends at once, and leaves them unknown", runner.StopGrace)
}

func (a *application) noStore() bool {
	_, err := os.Stat(a.storePath())
	return errors.Is(err, fs.ErrNotExist) && !store.IsURL(a.storeLocation())
}

// withRun is withStore for a command on one run, which makes no store.
func (a *application) withRun(ctx context.Context, id string, use func(*runner.Runner, journal.RunID) error) error {
	if a.noStore() {
		return usagef("there is no run %s: no store is at %s; name one with --store", id, a.storeName())
	}
	defer runtime.KeepAlive(make([]byte, headroomBytes))
	err := a.withStore(ctx, nil, func(r *runner.Runner) error { return use(r, journal.RunID(id)) })
	if errors.Is(err, journal.ErrNotFound) {
		return usagef("there is no run %s in %s; see `%s`", id, a.storeName(), a.hint("runs"))
	}
	return err
}

var plainWord = lazy.Regexp(`^[\w@%+=:,./-]+$`)

// hint gives a command to copy, on the store in use.
func (a *application) hint(words ...string) string {
	if a.store != "" && a.storeName() != a.store {
		words = append(words, "--store", "URL")
	} else if a.store != "" {
		words = append(words, "--store", a.store)
	}
	if a.index != "" {
		words = append(words, "--index", a.index)
	}
	line := a.program
	for _, word := range words {
		line += " " + shellWord(word)
	}
	return line
}

func shellWord(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// identity is who the user says that they are.
type identity struct {
	name  string
	roles []string
}

func (i *identity) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&i.name, "as", "", "your `name`, recorded as asserted (default: the OS user)")
	cmd.Flags().StringSliceVar(&i.roles, "role", nil, "a `role` that you hold, recorded as asserted; may be repeated")
}

func (i *identity) person() core.Person {
	name := strings.TrimSpace(i.name)
	if name == "" {
		name = fmt.Sprintf("uid-%d", os.Getuid())
		if u, err := user.Current(); err == nil {
			name = u.Username
		}
	}
	return core.Person{ID: name, Roles: i.roles, Via: core.Asserted}
}

func insideTool() bool {
	_, set := os.LookupEnv(adapter.CallIDVariable)
	return set
}
