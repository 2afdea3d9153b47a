package cli

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/gateway"
)

const draftTimeout = 2 * time.Minute

func (a *application) draftCommand() *cobra.Command {
	var d gateway.Draft
	cmd := a.command("draft", "Print a machine for the gateway, from an MCP server's catalogue", func(ctx context.Context, args []string) error {
		switch d.Command = args; {
		case (len(args) == 0) == (d.URL == ""):
			return usagef("name one MCP server: `pawl draft -- COMMAND ARG…`, or `pawl draft --url URL`")
		case d.URL == "" && d.TokenEnv != "", d.URL != "" && len(d.Env) > 0:
			return usagef("--env goes with a command, and --token-env with --url")
		}
		return a.draft(ctx, d)
	})
	cmd.Use, cmd.Args = "draft [flags] [-- COMMAND ARG...]", cobra.ArbitraryArgs
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&d.Name, "name", "gateway", "the machine's `name`")
	flags.StringSliceVar(&d.Reads, "read", nil, "a `tool` that you know only reads, and so needs no approval; may be repeated")
	flags.StringSliceVar(&d.Env, "env", nil, "a `variable` to pass to the command, as a secret; may be repeated")
	flags.StringVar(&d.URL, "url", "", "the `URL` of a server that speaks streamable HTTP")
	flags.StringVar(&d.TokenEnv, "token-env", "", "the `variable` that holds that server's bearer token")
	return cmd
}

func (a *application) draft(ctx context.Context, d gateway.Draft) error {
	catalogue, err := a.listTools(ctx, d)
	if err != nil {
		return err
	}
	text, err := d.Machine(catalogue)
	if err != nil {
		return &exitError{exitUsage, err}
	}
	if _, err := machine.Open("the draft", func(string) ([]byte, error) { return []byte(text), nil }, a.funcs); err != nil {
		return err
	}
	if a.json {
		a.out.json(map[string]any{"machine": text})
	} else {
		a.out.write(text)
	}
	return nil
}

// listTools asks the server for its tools, reaching it as a run of the draft would.
func (a *application) listTools(ctx context.Context, d gateway.Draft) (map[string]tool.Listing, error) {
	server := mcptool.Server{Argv: d.Command, URL: d.URL, Env: []string{"PATH=" + os.Getenv("PATH"), adapter.CallIDVariable + "=" + mcptool.ServerCallID}}
	values := map[string]string{}
	for _, name := range append(d.Env, d.TokenEnv) {
		if name == "" {
			continue
		} else if name, _, valued := strings.Cut(name, "="); valued {
			return nil, usagef("give only the name %s, and set it in the environment", name)
		}
		values[name] = os.Getenv(name)
		if values[name] == "" {
			return nil, usagef("the variable %s is not set", name)
		}
		server.Env = append(server.Env, name+"="+values[name])
	}
	if d.TokenEnv != "" {
		server.Header = http.Header{"Authorization": {"Bearer " + strings.TrimSpace(values[d.TokenEnv])}}
	}
	a.catchSignals(ctx)
	client, secrets := mcptool.New(server), secret.New(values)
	defer client.Close()
	listing, cancel := context.WithTimeout(ctx, draftTimeout)
	defer cancel()
	catalogue, err := client.Tools(listing)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, errors.New(secrets.Text(err.Error()))
	}
	for name, entry := range catalogue {
		entry.Description = secrets.Text(entry.Description)
		catalogue[name] = entry
	}
	return catalogue, nil
}
