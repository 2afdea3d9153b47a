package tofu

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/pawl/pawl/internal/data/value"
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

// outline is what is read of a plan. The attributes' values, which are most of it,
// would take many times their size in memory.
type outline struct {
	FormatVersion   string `json:"format_version"`
	ResourceChanges []struct {
		resource
		Change struct {
			Actions tfjson.Actions `json:"actions"`
		} `json:"change"`
	} `json:"resource_changes"`
	ActionInvocations []*resource `json:"action_invocations"`
	Configuration     struct {
		RootModule struct {
			Variables map[string]struct{} `json:"variables"`
		} `json:"root_module"`
	} `json:"configuration"`
}

// parsePlan reads the output of `show -json`, and ignores any text after it.
func parsePlan(shown []byte) (*outline, error) {
	var p outline
	err := json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewBuffer(shown), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), &p)
	if err == nil {
		err = (&tfjson.Plan{FormatVersion: p.FormatVersion}).Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	return &p, nil
}

// summarise lists a plan's changes, in its own order. A change that it does not
// understand is an error, so that none gets past the rules unseen.
func summarise(digest value.Digest, p *outline) (summary, error) {
	s := summary{Plan: digest}
	for _, c := range p.ResourceChanges {
		if len(c.Change.Actions) == 0 {
			return summary{}, errors.New("the plan has a change with no action")
		}
		if err := s.addChange(c.Change.Actions, c.resource); err != nil {
			return summary{}, err
		}
	}
	for _, a := range p.ActionInvocations {
		if a != nil {
			s.add(&s.Actions, *a)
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
