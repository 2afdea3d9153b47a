package tofu

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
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

// explained are the errors whose detail is reported when it comes from OpenTofu,
// which keeps sensitive values out of them. Terraform does not, and any other
// detail may quote a value.
var explained = []string{
	"Invalid value for variable",
	"Invalid value for input variable",
	"No value for required variable",
	"Resource precondition failed",
	"Resource postcondition failed",
}

// harmless are the errors that apply gives before it touches anything.
var harmless = []string{
	"Saved plan is stale",
	"Saved plan does not match the given state",
	"Error acquiring the state lock",
}

var initAdvice = regexp.MustCompile(`\b(tofu|terraform)\s+init\b`)

// failure is a subcommand that exited with an error. Its text enters the journal,
// so it leaves out source lines, and all that provisioners print.
type failure struct {
	command  string
	exit     int
	problems []string // the first maxProblems errors
	openTofu bool
	// wantsInit means that tofu advised running init.
	wantsInit bool
	// mayHaveActed means that the output has progress, or an error that isn't harmless.
	mayHaveActed bool
}

func (f *failure) Error() string {
	if len(f.problems) == 0 {
		return fmt.Sprintf("%s exited with status %d", f.command, f.exit)
	}
	return f.command + ": " + strings.Join(f.problems, "; ")
}

// didNothing reports whether an apply is known to have stopped before it began.
func (f *failure) didNothing() bool { return f.exit == 1 && len(f.problems) > 0 && !f.mayHaveActed }

// event is a line of tofu's -json output.
type event struct {
	Type       string `json:"type"`
	Tofu       string `json:"tofu"` // OpenTofu's version, in the first event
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
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) == nil {
			f.readEvent(e)
			continue
		}
		f.wantsInit = f.wantsInit || initAdvice.Match(lines.Bytes())
		if title, ok := strings.CutPrefix(lines.Text(), "Error: "); ok {
			f.add(title, title)
		}
	}
	f.mayHaveActed = f.mayHaveActed || lines.Err() != nil
	return f
}

func (f *failure) readEvent(e event) {
	if e.Type != "version" && e.Type != "diagnostic" {
		f.mayHaveActed = true
	}
	f.openTofu = f.openTofu || e.Tofu != ""
	d := e.Diagnostic
	if d.Severity != "error" {
		return
	}
	f.wantsInit = f.wantsInit || initAdvice.MatchString(d.Summary+" "+d.Detail)
	problem, _, _ := strings.Cut(d.Summary, "\n")
	switch {
	case d.Address != "":
		problem += " (" + d.Address + ")"
	case d.Range != nil && !strings.HasSuffix(d.Range.Filename, variablesFile):
		problem += fmt.Sprintf(" (%s:%d)", d.Range.Filename, d.Range.Start.Line)
	}
	if f.openTofu && slices.Contains(explained, d.Summary) {
		paragraph, _, _ := strings.Cut(d.Detail, "\n\n")
		problem += ": " + paragraph
	}
	f.add(d.Summary, problem)
}

func (f *failure) add(title, problem string) {
	f.mayHaveActed = f.mayHaveActed || !slices.Contains(harmless, title)
	if len(f.problems) < maxProblems {
		f.problems = append(f.problems, text.Clip(strings.Join(strings.Fields(problem), " "), maxProblemLength))
	}
}
