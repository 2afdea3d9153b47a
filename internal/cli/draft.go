package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/gateway/draft"
)

// draftFlags are the flags of `draft`.
type draftFlags struct {
	draft.Draft
	config, url, tokenEnv, transcripts string
	env                                []string
}

func (a *application) draftCommand() *cobra.Command {
	var f draftFlags
	cmd := a.command("draft", "Print a first machine, from what MCP servers offer or an agent has called", func(ctx context.Context, args []string) error {
		for _, part := range f.Pass {
			if !slices.Contains(draft.Passes, part) {
				return usagef("--pass can't be %q%s", part, text.Hint(part, draft.Passes))
			}
		}
		read := f.oneServer
		switch ways := slices.DeleteFunc([]bool{len(args) > 0, f.url != "", f.config != "", f.transcripts != ""}, func(given bool) bool { return !given }); {
		case len(ways) != 1:
			return usagef("name one MCP server: `pawl draft -- COMMAND ARG…` or `pawl draft --url URL`; or a file of them: `pawl draft --config FILE`; or recorded calls: `pawl draft --transcripts FILE`")
		case f.url == "" && f.tokenEnv != "", len(args) == 0 && len(f.env) > 0:
			return usagef("--env goes with a command, and --token-env with --url")
		case f.transcripts != "" && len(f.Pass) > 0:
			return usagef("--pass is for MCP servers")
		case f.transcripts != "":
			return a.draftFromTranscripts(&f)
		case f.config != "":
			read = f.readConfig
		}
		config, err := read(args)
		if err != nil {
			return err
		}
		return a.draft(ctx, &f, config)
	})
	cmd.Use, cmd.Args = "draft [flags] [-- COMMAND ARG...]", cobra.ArbitraryArgs
	cmd.Example = `  pawl draft --read read_text_file -- mcp-server-filesystem /srv/files > files.yaml
  pawl draft --config .mcp.json --pass resources,prompts > gateway.yaml
  pawl draft --transcripts logs/ --name support > support.yaml`
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.Name, "name", "gateway", "the machine's `name`")
	flags.StringVar(&f.config, "config", "", "a client's mcpServers `file`: one machine takes the place of all its servers")
	flags.StringVar(&f.transcripts, "transcripts", "", "a `file` or folder of transcripts, in any form that audit reads")
	flags.StringSliceVar(&f.Reads, "read", nil, "a `tool` that you know only reads, and so needs no approval; may be repeated")
	flags.StringSliceVar(&f.Pass, "pass", nil, "`parts` of MCP to let through beside tools: "+strings.Join(draft.Passes, ", "))
	flags.StringSliceVar(&f.env, "env", nil, "a `variable` to pass to the command, as a secret; may be repeated")
	flags.StringVar(&f.url, "url", "", "the `URL` of a server that speaks streamable HTTP")
	flags.StringVar(&f.tokenEnv, "token-env", "", "the `variable` that holds that server's bearer token")
	return cmd
}

func (f *draftFlags) readConfig([]string) (*draft.Config, error) {
	data, err := readFile(f.config, document.MaxBytes)
	if err != nil {
		return nil, err
	}
	return draft.ReadConfig(f.config, data, os.LookupEnv)
}

// oneServer is the server that the command line names.
func (f *draftFlags) oneServer(command []string) (*draft.Config, error) {
	server := &draft.Server{MCP: machine.MCP{Command: command, URL: f.url}}
	config, names := &draft.Config{Servers: []*draft.Server{server}}, f.env
	for _, name := range f.env {
		server.Env = append(server.Env, machine.EnvVar{Name: name, From: name, Secret: true})
	}
	if f.tokenEnv != "" {
		server.MCP.Headers, names = []machine.Header{{Name: "Authorization", Text: "Bearer ", Env: f.tokenEnv}}, []string{f.tokenEnv}
	}
	for _, name := range names {
		if name, _, valued := strings.Cut(name, "="); valued {
			return nil, usagef("give only the name %s, and set it in the environment", name)
		} else if os.Getenv(name) == "" {
			return nil, usagef("the variable %s is not set", name)
		}
		config.Secrets = append(config.Secrets, draft.Secret{Variable: name, Value: os.Getenv(name)})
	}
	return config, nil
}

func (a *application) draft(ctx context.Context, f *draftFlags, config *draft.Config) error {
	secrets := map[string]string{}
	for _, secret := range config.Secrets {
		secrets[secret.Variable] = secret.Value
	}
	a.catchSignals(ctx)
	f.Servers = config.Servers
	for _, server := range f.Servers {
		switch err := f.Ask(ctx, server, secrets, os.LookupEnv); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && f.config != "":
			return fmt.Errorf("the server %s: %w", server.Name, err)
		case err != nil:
			return err
		}
	}
	written, err := f.Machine()
	return a.printDraft(f, config, written, err)
}

func (a *application) draftFromTranscripts(f *draftFlags) error {
	lines, err := a.openTranscripts(f.transcripts)
	if err != nil {
		return unreadable(f.transcripts, err)
	}
	defer lines.Close()
	var calls draft.Calls
	for line, err := lines.Next(); !errors.Is(err, io.EOF); line, err = lines.Next() {
		if err != nil {
			return unreadable(f.transcripts, err)
		} else if line.Err != nil {
			a.err.linef("%s:%d: left out: %v", cmp.Or(line.File, f.transcripts), line.Number, line.Err)
		} else {
			calls.Add(line.Transcript)
		}
	}
	written, err := calls.Machine(f.Name, f.Reads)
	return a.printDraft(f, nil, written, err)
}

// printDraft prints a machine that has been written, unless err says why there is none.
func (a *application) printDraft(f *draftFlags, config *draft.Config, written string, err error) error {
	if err != nil {
		return &exitError{exitUsage, err}
	}
	if _, err := machine.Open("the draft", func(string) ([]byte, error) { return []byte(written), nil }, a.funcs); err != nil {
		return err
	}
	result := map[string]any{"machine": written}
	if !a.json {
		a.out.write(written)
	}
	if f.config != "" {
		if result["entry"], err = a.printEntry(f, config); err != nil {
			return err
		}
	}
	if a.json {
		a.out.json(result)
	}
	return nil
}

// printEntry says on standard error what is to replace a file's servers. A client starts the
// gateway in a folder of its own choosing, so each path is absolute.
func (a *application) printEntry(f *draftFlags, config *draft.Config) (map[string]any, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	file, err := filepath.Abs(f.Name + ".yaml")
	if err != nil {
		return nil, err
	}
	args := []string{"gateway", file}
	if store.IsURL(a.storeLocation()) { // It may hold a password.
		config.Secrets = append(config.Secrets, draft.Secret{Variable: "PAWL_STORE", Where: "the URL of the store"})
	} else if path, err := filepath.Abs(a.storeLocation()); err == nil {
		args = append(args, "--store", path)
	}
	entry := config.Entry(f.Name, program, args)
	data, err := json.Marshal(entry, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return nil, err
	}
	for _, name := range config.Disabled {
		a.err.linef("pawl: the server %s is disabled, and is left out", name)
	}
	a.err.linef("Save the machine as %s, and put this in place of the servers in %s:", file, f.config)
	a.err.write(string(data) + "\n")
	if len(config.Secrets) > 0 {
		a.err.line("What looked like a secret was left out; check the machine for others. Set each variable for the client, or write its value in the entry:")
	}
	for _, secret := range config.Secrets {
		a.err.linef("  %s is %s", secret.Variable, secret.Where)
	}
	return entry, nil
}
