// Package semantics numbers the versions of the rules by which pawl decides, and names
// each way in which an earlier version differs from the present one.
//
// A stored record is derived again under the version that wrote it. Everything else uses
// the present version: a new run has it from the start, and an unfinished run moves to it
// before it takes another input. What an event means when it is applied is the same in all.
//
// Once a version has been released, a change to what any input yields, or to which
// definitions load, needs a switch here. If there would be more than a dozen, keep the old
// deciding code whole in a folder that only verification imports.
package semantics

// Version is a version of the semantics.
type Version int

// The versions that this release can decide under.
const (
	First   Version = 1
	Present Version = 2
)

// LibraryWords says that an error's text came partly from a library, which may since have
// changed it. Such text is taken from the record.
func (v Version) LibraryWords() bool { return v < 2 }

// FloatNumbers says that a number with a fraction is a binary floating-point number.
func (v Version) FloatNumbers() bool { return v < 2 }

// FirstLanguage says that a definition is read as the first version read it. Expressions
// have only the names, functions and fields that they had then, so `under` is no function
// and an item of `calls` has no `at`. Mistakes that later versions refuse still load, such
// as a comparison with the name of a tool that does not exist.
func (v Version) FirstLanguage() bool { return v < 2 }

// ActsOnDamagedValues says that the mark left in place of a secret is ordinary text, that
// an empty argument may be left out of a request, and that an argument's name may be another's
// in other letter case.
func (v Version) ActsOnDamagedValues() bool { return v < 2 }

// AssumesNothingDone says that a write counts as having done nothing after most 4xx
// statuses, after an idempotent call's last attempt, after any failure of a child, and as
// soon as `reconcile` says so.
func (v Version) AssumesNothingDone() bool { return v < 2 }

// TypedOnceKeys says that 42 and "42" are two `once` keys.
func (v Version) TypedOnceKeys() bool { return v < 2 }

// UnorderedChecks says that the gate's checks come in another order for each way in, and
// that a `once` key is not compared with those of calls that wait for people.
func (v Version) UnorderedChecks() bool { return v < 2 }

// AdmissionOrder says that a call's rules see the calls that were admitted before it, and
// not those that really ran before it.
//
//plant:sim rules-see-admission-order true
func (v Version) AdmissionOrder() bool { return v < 2 }

// AnyoneDecides says that any one person settles an unknown call, or rejects one that waits.
//
//plant:sim anyone-resolves true
func (v Version) AnyoneDecides() bool { return v < 2 }

// UnnamedApprovals says that a dispatch does not name its approval, and that a call takes
// the earliest of several that were given ahead.
//
//plant:sim approval-not-named true
func (v Version) UnnamedApprovals() bool { return v < 2 }

// AgentCallsBlock says that an outside agent's calls run one at a time by default, that one
// whose outcome is unknown stops all others, that nobody can settle one before its timeout,
// and that a call which people have rejected asks them again.
func (v Version) AgentCallsBlock() bool { return v < 2 }

// WakesChildEarly says that a run which is ahead of its host's clock drives a child that is not yet due.
func (v Version) WakesChildEarly() bool { return v < 2 }

// FirstPrompts says that a model is asked as the first version asked it. A retry is the same
// request again, and does not say what was wrong with the last reply. A thread is never
// shortened, and a message that repeats the last one does not join it.
func (v Version) FirstPrompts() bool { return v < 2 }
