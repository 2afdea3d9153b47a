package patch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/data/text"
)

// gitGrace is how long a stopped git has to remove its lock files.
const gitGrace = 2 * time.Second

// git is a way to run git: a folder, an environment, and settings that override
// every configuration file. Its methods return changed copies.
type git struct {
	dir      string
	env      []string
	settings [][2]string
}

// userVariables lead git to the user's own settings and identity. None of them
// can turn it to another repository.
var userVariables = []string{
	"HOME", "XDG_CONFIG_HOME", "USERPROFILE", "SYSTEMROOT", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "TZ",
}

func newGit(dir string, env []string) git {
	g := git{dir: dir}
	for _, name := range userVariables {
		if v, set := os.LookupEnv(name); set {
			g = g.with(name + "=" + v)
		}
	}
	return g.with(env...).with(
		"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1",
		// A partial clone would fetch what it lacks, with programs that it names.
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=",
	).set(
		"core.hooksPath", os.DevNull, "core.fsmonitor", "", "submodule.recurse", "false",
		// A split index is written into the repository, wherever GIT_INDEX_FILE points.
		"core.splitIndex", "false",
		"core.protectNTFS", "true", "core.protectHFS", "true", "core.safecrlf", "false", "i18n.commitEncoding", "UTF-8",
	)
}

func (g git) with(env ...string) git {
	g.env = override(g.env, env)
	return g
}

// override lays variables over an environment, as programs differ on which of two counts.
func override(env, over []string) []string {
	env = slices.Clone(env)
	for _, entry := range over {
		name, _, _ := strings.Cut(entry, "=")
		env = append(slices.DeleteFunc(env, func(e string) bool { return strings.HasPrefix(e, name+"=") }), entry)
	}
	return env
}

// set takes keys, each followed by its value.
func (g git) set(pairs ...string) git {
	g.settings = slices.Clone(g.settings)
	for pair := range slices.Chunk(pairs, 2) {
		g.settings = append(g.settings, [2]string(pair))
	}
	return g
}

// withoutUserPrograms turns off each filter and hook that the configuration defines, and
// supplies an identity if it has none. Even writing an index can run a filter.
func (g git) withoutUserPrograms(ctx context.Context) (git, map[string]string, error) {
	listed, err := g.run(ctx, "", "config", "--list", "-z")
	if err != nil {
		return g, nil, err
	}
	config := map[string]string{}
	for _, entry := range records(listed) {
		key, value, _ := strings.Cut(entry, "\n")
		config[key] = value
		section, rest, _ := strings.Cut(key, ".")
		if !strings.Contains(rest, ".") {
			continue
		}
		switch name := key[:strings.LastIndexByte(key, '.')]; section {
		case "filter":
			g = g.set(name+".clean", "", name+".smudge", "", name+".process", "", name+".required", "false")
		case "hook":
			g = g.set(name+".enabled", "false", name+".event", "")
		}
	}
	if config["user.name"] == "" {
		g = g.set("user.name", "pawl")
	}
	if config["user.email"] == "" {
		g = g.set("user.email", "pawl@localhost")
	}
	return g, config, nil
}

// gitExit is the error of a git that ended by itself.
type gitExit struct{ error }

// run returns what git printed. Any exit status but 0 is an error.
func (g git) run(ctx context.Context, stdin string, args ...string) (string, error) {
	// The settings go in variables, because -c can't name a key that holds "=".
	env := append(slices.Clone(g.env), fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(g.settings)))
	for i, s := range g.settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s[1]))
	}
	var stdout, stderr bytes.Buffer
	run := process.Run
	if slices.Contains(readOnlyCommands, args[0]) || args[0] == "hash-object" && !slices.Contains(args, "-w") {
		run = runUnwatched
	}
	exit, err := run(ctx, process.Command{
		Argv: append([]string{"git"}, args...), Dir: g.dir, Env: env,
		Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr, Signal: syscall.SIGTERM, Grace: gitGrace,
	})
	if err == nil && exit != 0 {
		err = gitExit{fmt.Errorf("git %s exited %d: %s", args[0], exit, text.Clip(strings.Join(strings.Fields(stderr.String()), " "), 500))}
	}
	return stdout.String(), err
}

// readOnlyCommands lists the commands that, as used here, change nothing.
var readOnlyCommands = strings.Fields("version merge-base config rev-parse rev-list ls-tree ls-files cat-file check-attr diff-tree")

// runUnwatched spares a command the watchdog, which takes longer to start than most
// of these take to run. If pawl dies, the command ends at its next output.
func runUnwatched(ctx context.Context, c process.Command) (int, error) {
	path, err := process.LookPath(c.Argv[0], c.Env)
	if err != nil {
		return 0, &process.StartError{Name: c.Argv[0], Err: err}
	}
	cmd := exec.CommandContext(ctx, path, c.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, c.Env, c.Stdin, c.Stdout, c.Stderr, c.Grace
	detach(cmd)
	err = cmd.Run()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// line is run for a command that prints one line.
func (g git) line(ctx context.Context, stdin string, args ...string) (string, error) {
	out, err := g.run(ctx, stdin, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// checkVersion refuses a git that would ignore the settings, and so run hooks.
func (g git) checkVersion(ctx context.Context) error {
	said, err := g.line(ctx, "", "version")
	if errors.Is(err, process.ErrNotFound) {
		return fmt.Errorf("%w; install git 2.31 or later", err)
	} else if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(said, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 31 {
		return fmt.Errorf("found %q; install git 2.31 or later", said)
	}
	return nil
}

// records splits the output of a command run with -z.
func records(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// nulTerminated is the input of a command run with -z.
func nulTerminated(items []string) string { return strings.Join(items, "\x00") + "\x00" }
