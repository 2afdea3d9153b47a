package machine

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/approver"
)

// Approver is a person whose key a machine pins.
type Approver struct {
	Name  string   `json:"name"`
	Key   string   `json:"key"`
	Roles []string `json:"roles,omitzero"`
}

var approverKeys = strings.Fields("key roles")

func (l *loader) approvers(n *node) (all []Approver) {
	holders := map[string]string{}
	for _, f := range l.entries(n, "approvers") {
		a, key := Approver{Name: f.Key}, f.Value
		if what := "the approver " + f.Key; key.Kind != document.Scalar && l.keys(key, what, approverKeys) {
			for _, role := range l.list(key.Get("roles"), "roles") {
				a.Roles = append(a.Roles, l.name(role, "a role"))
			}
			key = l.need(key, "key", what, "ssh-ed25519 AAAA…")
		}
		var err error
		a.Key, err = approver.Key(l.text(key, "a key"))
		if key != nil && err != nil {
			l.Addf(key.Pos, "%v", err)
		} else if other, held := holders[a.Key]; key != nil && held {
			l.Addf(key.Pos, "%s has this key too, and would count as two people; keep one", other)
		}
		holders[a.Key], all = a.Name, append(all, a)
	}
	if n != nil && n.Kind == document.Map && len(all) == 0 {
		l.Addf(n.Pos, "approvers is empty; list each as `NAME: ssh-ed25519 AAAA…`, or remove it")
	}
	return all
}

// checkSigners reports an approval that the pinned approvers could never give.
func (l *loader) checkSigners(a *Approval, at document.Pos) {
	able := 0
	for _, person := range l.m.Approvers {
		escalated := slices.ContainsFunc(a.Escalate, func(step Escalation) bool { return slices.Contains(person.Roles, step.Role) })
		if a.Role == "" || slices.Contains(person.Roles, a.Role) || escalated {
			able++
		}
	}
	if len(l.m.Approvers) > 0 && able < a.Count {
		l.Addf(at, "this needs %s, and %d of the approvers can give one; add a key or a role there", text.Count(a.Count, "approval"), able)
	}
}
