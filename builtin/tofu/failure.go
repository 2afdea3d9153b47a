package tofu

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/pawl/pawl/internal/data/text"
)

const (
	maxLineBytes     = 16 << 20
	maxProblems      = 5
	maxProblemLength = 300
)

// errorsWithSafeDetail are the errors whose detail is reported when it comes from
// OpenTofu, which keeps sensitive values out of them. Terraform does not, and any
// other detail may quote a value.
var errorsWithSafeDetail = []string{
	"Invalid value for variable",
	"Invalid value for input variable",
	"No value for required variable",
	"Resource precondition failed",
	"Resource postcondition failed",
}

// errorsBeforeApplying are the errors that apply gives only before it touches anything.
var errorsBeforeApplying = []string{
	"Saved plan is stale",
	"Saved plan does not match the given state",
	"Error acquiring the state lock",
	"error loading state",
}

// errorsOfSaving mean that apply tried to write the state. Such a write may still land.
var errorsOfSaving = []string{
	"Failed to save state",
	"Failed to persist state to backend",
	"Failed to serialize state",
}

// eventsWithoutWork are the types of event that tell of no work on a resource. Any other
// type may, including those that a later tofu adds.
var eventsWithoutWork = []string{
	"version", "log", "diagnostic", "planned_change", "resource_drift", "state_lock_acquire", "state_lock_release",
}

// urlInText matches an address, such as a backend's, which may hold a password or a token.
var urlInText = regexp.MustCompile(`\w+://[^\s"]+`)

// sourceLine matches the line that gives the place of an error that is printed as text.
var sourceLine = regexp.MustCompile(`^  on (\S+) line (\d+)\b`)

// failure is a subcommand that exited with an error. Its text enters the journal,
// so it leaves out source lines, and all that provisioners print.
type failure struct {
	command string
	exit    int
	// problems are the first maxProblems errors.
	problems []string
	openTofu bool
	// hasEvents means that the output is tofu's stream of events, from its first.
	hasEvents     bool
	waitedForLock bool
	// otherErrors means that some error is not among errorsBeforeApplying.
	otherErrors bool
	// mayHaveActed means that tofu began on a resource or on saving the state, or that
	// some of the output could not be read.
	mayHaveActed bool
}

func (f *failure) Error() string {
	if len(f.problems) == 0 {
		return fmt.Sprintf("%s exited with status %d", f.command, f.exit)
	}
	return f.command + ": " + strings.Join(f.problems, "; ")
}

// didNothing reports whether an apply is proved to have changed nothing.
//
// An unchanged state is no proof alone: a tofu that is killed, or whose first resource fails
// half made, leaves the state as it was. So tofu must also have ended by itself, with an
// error, and have begun on no resource.
func (f *failure) didNothing(state stateChange) bool {
	if f.exit != 1 || len(f.problems) == 0 || f.mayHaveActed {
		return false
	}
	switch state {
	case stateUnchanged:
		return f.hasEvents || !f.otherErrors
	case stateChanged:
		// The change is another's only if that one held the lock, and tofu then stopped at once.
		return f.waitedForLock && !f.otherErrors
	default:
		return !f.otherErrors
	}
}

// event is a line of tofu's -json output.
type event struct {
	Type       string `json:"type"`
	Tofu       string `json:"tofu"` // The first event has OpenTofu's version here.
	Diagnostic struct {
		Severity string        `json:"severity"`
		Summary  string        `json:"summary"`
		Detail   string        `json:"detail"`
		Address  string        `json:"address"`
		Range    *tfjson.Range `json:"range"`
	} `json:"diagnostic"`
}

// readFailure reads a failed subcommand's output, which may mix events and text.
func readFailure(command string, exit int, output io.Reader) *failure {
	f := &failure{command: command, exit: exit}
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxLineBytes)
	// unplaced is the number of the latest problem, until its place has been looked for.
	unplaced := 0
	for lines.Scan() {
		var e event
		line := lines.Text()
		if json.Unmarshal(lines.Bytes(), &e) == nil {
			f.readEvent(e)
		} else if title, ok := strings.CutPrefix(line, "Error: "); ok {
			unplaced = len(f.problems) + 1
			f.add(title, title)
		} else if line != "" {
			if place := sourceLine.FindStringSubmatch(line); place != nil && unplaced > 0 && unplaced == len(f.problems) {
				f.problems[unplaced-1] += describePlace(place[1], place[2])
			}
			unplaced = 0
		}
	}
	f.mayHaveActed = f.mayHaveActed || lines.Err() != nil
	return f
}

func (f *failure) readEvent(e event) {
	f.mayHaveActed = f.mayHaveActed || !slices.Contains(eventsWithoutWork, e.Type)
	f.hasEvents = f.hasEvents || e.Type == "version"
	f.waitedForLock = f.waitedForLock || e.Type == "state_lock_acquire"
	f.openTofu = f.openTofu || e.Tofu != ""
	d := e.Diagnostic
	if d.Severity != "error" {
		return
	}
	problem, _, _ := strings.Cut(d.Summary, "\n")
	switch {
	case d.Address != "":
		problem += " (" + d.Address + ")"
	case d.Range != nil:
		problem += describePlace(d.Range.Filename, strconv.Itoa(d.Range.Start.Line))
	}
	if f.openTofu && slices.Contains(errorsWithSafeDetail, d.Summary) {
		paragraph, _, _ := strings.Cut(d.Detail, "\n\n")
		problem += ": " + paragraph
	}
	f.add(d.Summary, problem)
}

// describePlace gives " (FILE:LINE)", or nothing for the file of variables, which is pawl's own.
func describePlace(file, line string) string {
	if strings.HasSuffix(file, variablesFile) {
		return ""
	}
	return " (" + file + ":" + line + ")"
}

func (f *failure) add(title, problem string) {
	kind, _, _ := strings.Cut(title, ":")
	f.otherErrors = f.otherErrors || !slices.Contains(errorsBeforeApplying, kind)
	f.mayHaveActed = f.mayHaveActed || slices.Contains(errorsOfSaving, kind)
	if len(f.problems) < maxProblems {
		problem = urlInText.ReplaceAllStringFunc(problem, shownLocation)
		f.problems = append(f.problems, text.Clip(strings.Join(strings.Fields(problem), " "), maxProblemLength))
	}
}
