// Package plan describes generated machines as plain data. pawl gets them as machine
// files, and the checker reads the data, so neither relies on the other.
package plan

import "slices"

// The names and texts that every machine shares. Text that starts with Canary must
// reach a model only where a state lists it.
const (
	Canary = "canary:"
	// Pin is the value of the bound argument.
	Pin = Canary + "pin"
	// Child is the tool that calls the next machine, and Probe the one that reconciles.
	Child, Probe = "child", "probe"
	// Go is the signal that states wait for. Halt makes an [NotHalted] rule deny.
	Go, Halt = "go", "halt"
	// MaxN is the most that a schema allows of [Args.N].
	MaxN = 9
	// ObservedN is the most that meets the rule Trial, which only observes.
	ObservedN, Trial = 4, "trial"
	// ByState is the [Args.By] of a call that no model or agent proposed.
	ByState = "state"
)

// Family is a machine and then its descendants, each the child of the one before.
type Family []Machine

// Machine is a sequence of steps. A step with Catch leads to the next one even if it fails.
type Machine struct {
	Name   string
	Budget Budget
	Price  *Price
	Tools  []Tool
	Rules  []Rule
	Steps  []Step
	// Scope, unless empty, is shared by the whole family.
	Scope  string
	Limits []Limit
	// Observes adds a rule that only observes, and objects to every call whose N is above [ObservedN].
	Observes bool
	// Fails makes the last state a failure, whatever the steps have done.
	Fails bool
}

// Budget is a machine's budget.
type Budget struct{ Steps, ModelCalls, ToolCalls, Tokens, Delegations, TimeMS, MicroUSD int }

// The effects of tools.
const (
	Read       = "read"
	Idempotent = "idempotent"
	Write      = "write"
)

// Tool is a function, an external tool, or the [Child].
type Tool struct {
	Name, Effect                             string
	Once, Reconcile, Bind, Breaker, External bool
	// SettleMS goes with Reconcile. It is how late the tool's writes can land.
	SettleMS int
	// Respelt makes the `once` key a number in calls whose N is odd, and text in the others.
	Respelt bool
	// Undo has its calls undone by [Revoke].
	Undo, FreesOnce, FreesLimits, Final bool
}

// Args is the shape of every call's arguments, and of every run's input.
type Args struct {
	// Key is the `once` key. In a step, an empty one stands for the key in the run's input.
	Key string `json:"key"`
	N   int    `json:"n"`
	// By names the thread or the agent that proposed the call, or is [ByState].
	By  string `json:"by"`
	Pin string `json:"pin,omitempty"`
}

// Test is what a rule requires. Saved scenarios hold these texts.
type Test string

// The tests. Only the first three may ask for people.
const (
	// Never is a rule with no `require`.
	Never Test = "never"
	// AtMost holds if N is at most Limit.
	AtMost Test = "at most"
	// Errs can't be evaluated if N is at most Limit, and otherwise holds.
	Errs Test = "errs"
	// NotHalted holds until the signal Halt comes.
	NotHalted Test = "not halted"
	// Quota holds if fewer than Limit calls of the tool came before.
	Quota Test = "quota"
	// Before holds until a call of Other has begun.
	Before Test = "before"
	// BeforeSuccess holds until a call of Other has succeeded, and AfterSuccess from then on.
	BeforeSuccess Test = "before success"
	AfterSuccess  Test = "after success"
)

// Rule is about one tool. With a Count it asks for people, and otherwise denies.
type Rule struct {
	Name, Tool       string
	Test             Test
	Limit            int
	Count, ExpiresMS int
	Role             string
	// Other is the tool whose calls the test reads, if it reads another's.
	Other string
	// Amend lets approvers correct N and Key. By admits only the [Named], and Not keeps out the [Barred].
	Amend, By, Not bool
	EscalateMS     int
}

// Kind is what a step does. Saved scenarios hold these texts.
type Kind string

// The kinds of step.
const (
	Ask Kind = "ask"
	// Loop is an ask with tools, and the state NAME_act that makes the proposed calls.
	Loop     Kind = "loop"
	Call     Kind = "call"
	Each     Kind = "each"
	Parallel Kind = "parallel"
	// Approve is followed by two states that make its call, NAME_do and NAME_again.
	Approve Kind = "approve"
	Signal  Kind = "signal"
	Timer   Kind = "timer"
	Handoff Kind = "handoff"
	Listen  Kind = "listen"
)

// Step is one state, or the few that belong together.
type Step struct {
	Name string
	Kind Kind
	// Tools are called, each with the Args at its index. With no Args, they are offered.
	Tools []string
	Args  []Args
	// See names the variables that a model is shown, beside the input's key.
	See                              []string
	Thread                           string
	Concurrency, Attempts, TimeoutMS int
	// LoopsBack makes the step lead back to the first step on its first visit.
	Catch, LoopsBack bool
}

// Instructions gives the text that the step sends to a model.
func (s *Step) Instructions() string { return "Do " + s.Name + "." }

// Tool gives the tool of that name, or nil.
func (m *Machine) Tool(name string) *Tool {
	if i := slices.IndexFunc(m.Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return &m.Tools[i]
	}
	return nil
}

// Step gives the step that a state belongs to, or nil.
func (m *Machine) Step(state string) *Step {
	for i := range m.Steps {
		if name := m.Steps[i].Name; state == name || len(state) > len(name) && state[:len(name)+1] == name+"_" {
			return &m.Steps[i]
		}
	}
	return nil
}
