package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
)

func (a *application) tokenCommand() *cobra.Command {
	var roles []string
	create := a.command("create NAME", "Make a token, and print it this once", func(ctx context.Context, args []string) error {
		return a.createToken(ctx, args[0], roles)
	})
	create.Flags().StringSliceVar(&roles, "role", nil, "a `role`: "+strings.Join(token.Roles, ", ")+", or one that a rule asks for; may be repeated")
	_ = create.RegisterFlagCompletionFunc("role", cobra.FixedCompletions(token.Roles, cobra.ShellCompDirectiveNoFileComp))
	cmd := a.command("token", "Make, list and revoke the server's tokens", func(context.Context, []string) error {
		return usagef("expected `pawl token create`, `pawl token list` or `pawl token revoke`")
	})
	cmd.AddCommand(create, a.command("list", "List the tokens' names and roles", a.listTokens), a.command("revoke NAME", "End a token, and its browser sessions", a.revokeToken))
	return cmd
}

var errTokenInsideTool = fmt.Errorf("%s is set, so this is a tool's process; only a person may make or revoke a token", adapter.CallIDVariable)

func (a *application) withTokens(ctx context.Context, use func(token.Keeper) error) error {
	return a.withStore(ctx, nil, func(r *runner.Runner) error { return use(token.Keeper{Store: r.Store}) })
}

func (a *application) createToken(ctx context.Context, name string, roles []string) error {
	if insideTool() {
		return errTokenInsideTool
	} else if len(roles) == 0 {
		return usagef("give a --role: %s", strings.Join(token.Roles, ", "))
	} else if err := token.Check(name, roles); err != nil {
		return err
	}
	return a.withTokens(ctx, func(k token.Keeper) error {
		secret, err := k.Create(ctx, name, roles)
		switch {
		case err != nil:
			return err
		case a.json:
			a.out.json(map[string]any{"name": name, "roles": roles, "token": secret})
		default:
			a.out.line(secret)
		}
		if !slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(token.Roles, role) }) {
			misspelt := text.Hint(roles[0], token.Roles)
			if !strings.HasSuffix(misspelt, "?") { // A role of one's own is no mistake, so don't list pawl's.
				misspelt = ""
			}
			a.err.linef("The token can do nothing yet: to approve as %s, it also needs the role approver%s", roles[0], misspelt)
		}
		return nil
	})
}

func (a *application) listTokens(ctx context.Context, _ []string) (err error) {
	var tokens []token.Token
	if !a.noStore() {
		err = a.withTokens(ctx, func(k token.Keeper) (err error) {
			tokens, err = k.List(ctx)
			return err
		})
	}
	switch {
	case err != nil:
	case a.json:
		a.out.json(tokens)
	case len(tokens) == 0:
		a.err.linef("There are no tokens in %s.", a.storeName())
	default:
		rows := [][]string{{"NAME", "ROLES", "CREATED"}}
		for _, t := range tokens {
			rows = append(rows, []string{t.Name, strings.Join(t.Roles, ", "), t.Created.Local().Format(time.DateTime)})
		}
		a.out.table(rows)
	}
	return err
}

func (a *application) revokeToken(ctx context.Context, args []string) error {
	err := token.ErrUnknown
	if insideTool() {
		return errTokenInsideTool
	} else if !a.noStore() {
		err = a.withTokens(ctx, func(k token.Keeper) error { return k.Revoke(ctx, args[0]) })
	}
	switch {
	case errors.Is(err, token.ErrUnknown):
		return usagef("there is no token called %s in %s; see `%s`", args[0], a.storeName(), a.hint("token", "list"))
	case err != nil:
	case a.json:
		a.out.json(map[string]string{"revoked": args[0]})
	default:
		a.out.linef("Revoked %s.", args[0])
	}
	return err
}
