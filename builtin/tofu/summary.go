package tofu

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/pawl/pawl/internal/data/value"
)

// summary is what a saved plan would do. It holds no attribute's value, because
// a plan's marks of sensitivity miss copies of a secret.
type summary struct {
	Plan value.Digest `json:"plan"`
	target
	// Changes is the number of entries in all the lists.
	Changes  int        `json:"changes"`
	Counts   counts     `json:"counts"`
	Creates  []resource `json:"creates"`
	Updates  []resource `json:"updates"`
	Deletes  []resource `json:"deletes"`
	Replaces []resource `json:"replaces"`
	Forgets  []resource `json:"forgets"`
	// A resource that is moved or imported is also in one of the lists above, if it changes.
	Moves   []move     `json:"moves"`
	Imports []resource `json:"imports"`
	// Actions are Terraform's `action` blocks, which act without changing a resource.
	Actions []resource `json:"actions,omitempty"`
}

// counts are the figures of tofu's own line "Plan: …", in which a replacement is both
// an addition and a destruction.
type counts struct {
	Add     int `json:"add"`
	Change  int `json:"change"`
	Destroy int `json:"destroy"`
	Import  int `json:"import"`
	Forget  int `json:"forget"`
}

type resource struct {
	Address string `json:"address"`
	Type    string `json:"type"`
}

type move struct {
	resource
	PreviousAddress string `json:"previous_address"`
}

// shownPlan is the part of a plan's JSON that pawl reads. The attributes' values, which
// are most of it, would take many times their size in memory.
type shownPlan struct {
	FormatVersion   string           `json:"format_version"`
	ResourceChanges []resourceChange `json:"resource_changes"`
	// ResourceDrift is the only place where a plan that only refreshes lists its moves.
	ResourceDrift     []resourceChange `json:"resource_drift"`
	ActionInvocations []*resource      `json:"action_invocations"`
	Configuration     struct {
		RootModule struct {
			Variables map[string]struct{} `json:"variables"`
		} `json:"root_module"`
	} `json:"configuration"`
}

type resourceChange struct {
	move
	Mode   string `json:"mode"`
	Change struct {
		Actions   tfjson.Actions `json:"actions"`
		Importing *struct{}      `json:"importing"`
	} `json:"change"`
}

// parsePlan reads the output of `show -json`, and ignores any text after it.
func parsePlan(shown []byte) (*shownPlan, error) {
	var p shownPlan
	err := json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewBuffer(shown), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), &p)
	if err == nil {
		err = (&tfjson.Plan{FormatVersion: p.FormatVersion}).Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	return &p, nil
}

// movedFrom gives the previous address of each moved resource, by its new address.
func (p *shownPlan) movedFrom() map[string]string {
	previous := map[string]string{}
	for _, c := range slices.Concat(p.ResourceChanges, p.ResourceDrift) {
		if c.PreviousAddress != "" {
			previous[c.Address] = c.PreviousAddress
		}
	}
	return previous
}

// summarise lists a plan's changes, in its own order. A change that it does not
// understand is an error, so that none gets past the rules unseen.
func summarise(digest value.Digest, p *shownPlan, record *planRecord) (summary, error) {
	s, movedFrom := summary{Plan: digest}, p.movedFrom()
	if record != nil {
		s.target = record.Target
		maps.Copy(movedFrom, record.MovedFrom)
	}
	for _, c := range p.ResourceChanges {
		if err := s.addChange(c); err != nil {
			return summary{}, err
		}
	}
	for _, c := range slices.Concat(p.ResourceChanges, p.ResourceDrift) {
		if previous, moved := movedFrom[c.Address]; moved {
			s.Moves = append(s.Moves, move{c.resource, previous})
			delete(movedFrom, c.Address) // An address can have several changes.
		}
	}
	for _, a := range p.ActionInvocations {
		if a != nil {
			s.Actions = append(s.Actions, *a)
		}
	}
	s.Counts = counts{
		Add: len(s.Creates) + len(s.Replaces), Change: len(s.Updates), Destroy: len(s.Deletes) + len(s.Replaces),
		Import: len(s.Imports), Forget: len(s.Forgets),
	}
	s.Changes = len(slices.Concat(s.Creates, s.Updates, s.Deletes, s.Replaces, s.Forgets, s.Imports, s.Actions)) + len(s.Moves)
	return s, nil
}

func (s *summary) addChange(c resourceChange) error {
	if c.Mode == "data" || c.Mode == "ephemeral" {
		return nil // These are only read or opened, and tofu does not count them.
	}
	if len(c.Change.Actions) == 0 {
		return errors.New("the plan has a change with no action")
	}
	if c.Change.Importing != nil {
		s.Imports = append(s.Imports, c.resource)
	}
	if c.Change.Actions.Replace() {
		s.Replaces = append(s.Replaces, c.resource)
		return nil
	}
	for _, action := range c.Change.Actions {
		switch action {
		case tfjson.ActionNoop, tfjson.ActionRead:
		case tfjson.ActionCreate:
			s.Creates = append(s.Creates, c.resource)
		case tfjson.ActionUpdate:
			s.Updates = append(s.Updates, c.resource)
		case tfjson.ActionDelete:
			s.Deletes = append(s.Deletes, c.resource)
		case tfjson.ActionForget:
			s.Forgets = append(s.Forgets, c.resource)
		default:
			return fmt.Errorf("the plan has the action %q for %s, which pawl can't summarise", action, c.Address)
		}
	}
	return nil
}
