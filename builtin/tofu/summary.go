package tofu

import (
	"errors"
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/pawl/pawl/internal/value"
)

// summary is what a saved plan would do. It holds no attribute's value, because
// a plan's marks of sensitivity miss copies of a secret.
type summary struct {
	Plan value.Digest `json:"plan"`
	// Changes is the number of entries in all the lists.
	Changes  int        `json:"changes"`
	Creates  []resource `json:"creates"`
	Updates  []resource `json:"updates"`
	Deletes  []resource `json:"deletes"`
	Replaces []resource `json:"replaces"`
	Forgets  []resource `json:"forgets"`
	// Actions are Terraform's `action` blocks, which act without changing a resource.
	Actions []resource `json:"actions,omitempty"`
}

type resource struct {
	Address string `json:"address"`
	Type    string `json:"type"`
}

// parsePlan reads the output of `show -json`.
func parsePlan(shown []byte) (*tfjson.Plan, error) {
	var p tfjson.Plan
	p.UseJSONNumber(true) // A plan's numbers need not fit a float64.
	if err := p.UnmarshalJSON(shown); err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	return &p, nil
}

// summarise lists a plan's changes, in its own order. A change that it does not
// understand is an error, so that none gets past the rules unseen.
func summarise(digest value.Digest, p *tfjson.Plan) (summary, error) {
	s := summary{Plan: digest}
	for _, c := range p.ResourceChanges {
		if c == nil || c.Change == nil || len(c.Change.Actions) == 0 {
			return summary{}, errors.New("the plan has a change with no action")
		}
		if err := s.addChange(c.Change.Actions, resource{c.Address, c.Type}); err != nil {
			return summary{}, err
		}
	}
	for _, a := range p.ActionInvocations {
		if a != nil {
			s.add(&s.Actions, resource{a.Address, a.Type})
		}
	}
	return s, nil
}

func (s *summary) addChange(actions tfjson.Actions, r resource) error {
	if actions.Replace() {
		s.add(&s.Replaces, r)
		return nil
	}
	for _, action := range actions {
		switch action {
		case tfjson.ActionNoop, tfjson.ActionRead:
		case tfjson.ActionCreate:
			s.add(&s.Creates, r)
		case tfjson.ActionUpdate:
			s.add(&s.Updates, r)
		case tfjson.ActionDelete:
			s.add(&s.Deletes, r)
		case tfjson.ActionForget:
			s.add(&s.Forgets, r)
		default:
			return fmt.Errorf("the plan has the action %q for %s, which pawl can't summarise", action, r.Address)
		}
	}
	return nil
}

func (s *summary) add(list *[]resource, r resource) {
	*list = append(*list, r)
	s.Changes++
}
