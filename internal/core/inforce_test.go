package core_test

import (
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
)

// These commands change what is in force, as the runner would give it to a run of the root machine.
func init() {
	// policy [RULES AND LIMITS] sets the policy, or with nothing clears it.
	commands["policy"] = func(c *command) []string {
		c.inForce.Policy = core.Source{}
		if c.payload != "" {
			policy, err := machine.LoadPolicy("policy.yaml", []byte("{pawl: 1, "+c.payload[1:]))
			if err != nil {
				c.t.Fatalf("%v", err)
			}
			c.inForce.Policy = core.Source{Hash: policy.Hash, By: "ops", Text: string(policy.Definition)}
		}
		return nil
	}
	// edit [["OLD", "NEW"]] serves the definition with that replaced, or with nothing as it was.
	commands["edit"] = func(c *command) []string {
		c.inForce.Edit = core.Source{}
		if c.payload != "" {
			change := c.value().([]any)
			m, err := machine.Pinned([]byte(strings.Replace(string(c.m.Definition), change[0].(string), change[1].(string), 1)))
			if err != nil || m.Hash == c.m.Hash {
				c.t.Fatalf("the edit changes nothing in %s: %v", c.m.Definition, err)
			}
			c.inForce.Edit = core.Source{Hash: m.Hash, By: "ops", Text: string(m.Definition)}
		}
		return nil
	}
	// unloadable makes the policy one that the process can't load.
	commands["unloadable"] = func(c *command) []string {
		c.inForce.Policy = core.Source{By: "ops", Problem: "it is of version 2"}
		return nil
	}
	// pause [TOOL]
	commands["pause"] = func(c *command) []string {
		c.inForce.Pauses = []core.Pause{{Tool: c.word(), By: "ops"}}
		return nil
	}
	commands["unpause"] = func(c *command) []string {
		c.inForce.Pauses = nil
		return nil
	}
}
