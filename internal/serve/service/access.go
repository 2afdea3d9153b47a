package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
)

// Action is a kind of thing that a person may be allowed to do.
type Action int

// The actions. Browse, Call and Steer reach only the own runs of a starter or an agent.
const (
	Browse  Action = iota // Browse is to read machines and runs.
	ReadAll               // ReadAll is to read every run, the inbox, and figures.
	Start
	Call   // Call is to make an outside agent's calls.
	Steer  // Steer is to signal and to cancel.
	Judge  // Judge is to approve and resolve.
	Reject // Reject is to turn down a call, which a starter may do in its own runs.
	Erase
	Govern // Govern is to set the policy, to pause, and to add once keys.
)

var rolesFor = map[Action][]string{
	Browse:  {token.Viewer, token.Starter, token.Approver, token.Admin},
	ReadAll: {token.Viewer, token.Approver, token.Admin},
	Start:   {token.Agent, token.Starter, token.Admin},
	Call:    {token.Agent, token.Starter, token.Admin},
	Steer:   {token.Starter, token.Admin},
	Judge:   {token.Approver, token.Admin},
	Reject:  {token.Starter, token.Approver, token.Admin},
	Govern:  {token.Admin},
	Erase:   {token.Admin},
}

// Roles lists those that allow the action. Any one is enough.
func (a Action) Roles() []string { return rolesFor[a] }

// May reports whether a person has a role that allows an action.
func May(who core.Person, a Action) bool {
	return slices.ContainsFunc(a.Roles(), func(role string) bool { return slices.Contains(who.Roles, role) })
}

// Allow is [May], as an [ErrForbidden] that names the roles.
func Allow(who core.Person, a Action) error {
	if May(who, a) {
		return nil
	}
	roles := strings.Join(a.Roles(), " or ")
	return fmt.Errorf("%w: this needs the role %s", ErrForbidden, strings.Replace(roles, " or ", ", ", max(len(a.Roles())-2, 0)))
}

// MayOn reports whether a person may take an action on one run.
func MayOn(who core.Person, a Action, run journal.Run) bool {
	own := who.Via == core.ByToken && run.Starter == strings.ToLower(who.ID)
	if isAgentOf(who, run.Starter) {
		return false
	}
	switch a {
	case Browse:
		return May(who, ReadAll) || own && May(who, Browse)
	case Reject:
		return May(who, Judge) || own && May(who, a)
	case Call, Steer:
		return slices.Contains(who.Roles, token.Admin) || own && May(who, a)
	default:
		return May(who, a)
	}
}

// isAgentOf reports whether a gateway started a run for this token. Whatever its roles, the
// token then has the run only through that gateway.
func isAgentOf(who core.Person, starter string) bool {
	return who.Via == core.ByToken && starter == runner.StarterName(core.Person{ID: who.ID, Via: core.ByGateway})
}

// authorize finds a run on which a person may take an action. It checks the role first, so
// that someone without it can't learn whether the run exists.
func (s *Service) authorize(ctx context.Context, who core.Person, a Action, id journal.RunID) (journal.Run, error) {
	if err := Allow(who, a); err != nil {
		return journal.Run{}, err
	}
	run, err := s.Runner.Store.Run(ctx, id)
	if err == nil && isAgentOf(who, run.Starter) {
		return journal.Run{}, fmt.Errorf("%w: the run %s is a gateway's, and this token is its agent's", ErrForbidden, id)
	} else if err == nil && !MayOn(who, a, run) {
		return journal.Run{}, fmt.Errorf("%w: the run %s was started by someone else", ErrForbidden, id)
	}
	return run, err
}

// ownRun refuses the approval of whoever started a run. It goes by name alone, so
// that it holds for a run which they started from the command line.
func ownRun(who core.Person, origin *core.Origin) error {
	if strings.EqualFold(origin.Principal.ID, who.ID) {
		return fmt.Errorf("%w: %s started this run, so someone else must approve it", ErrForbidden, who.ID)
	}
	return nil
}
