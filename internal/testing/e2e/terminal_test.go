//go:build unix

package e2e

import (
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/pawl/pawl/internal/testing/must"
)

const (
	question = "Approve as ann? [y]es, [n]o, or Enter for later: "
	ctrlC    = "\x03"
	ctrlD    = "\x04"
)

var escapes = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// terminal is pawl on a pseudo-terminal.
type terminal struct {
	*process
	keyboard *os.File
	screen   output
	// seen is how much of the screen's text has been expected.
	seen   int
	closed chan struct{}
}

// onTerminal starts c with its standard error on a terminal. So are its input and
// output, unless they have been set to files.
func onTerminal(c *process) *terminal {
	c.t.Helper()
	keyboard, tty, err := pty.Open()
	must.NoError(c.t, err)
	defer tty.Close()
	if c.Stderr = tty; c.Stdin == nil {
		c.Stdin = tty
	}
	if _, redirected := c.Stdout.(*os.File); !redirected {
		c.Stdout = tty
	}
	c.Env = append(c.Env, "TERM=xterm")
	c.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	must.NoError(c.t, c.Start())
	term := &terminal{process: c, keyboard: keyboard, closed: make(chan struct{})}
	go func() {
		defer close(term.closed)
		_, _ = io.Copy(&term.screen, keyboard) // Linux ends it with an error.
	}()
	c.t.Cleanup(func() {
		<-term.closed
		_ = keyboard.Close()
	})
	return term
}

func (term *terminal) text() string { return escapes.ReplaceAllString(term.screen.String(), "") }

// expect waits for each text in turn, after those expected before.
func (term *terminal) expect(texts ...string) {
	term.t.Helper()
	for _, text := range texts {
		at := -1
		must.Poll(func() (over bool) {
			select {
			case <-term.closed:
				over = true
			default:
			}
			at = strings.Index(term.text()[term.seen:], text)
			return at >= 0 || over
		})
		if at < 0 {
			term.t.Fatalf("the terminal never showed %q:\n%s", text, term.text())
		}
		term.seen += at + len(text)
	}
}

func (term *terminal) answer(keys string) {
	term.t.Helper()
	term.expect(question)
	_, err := term.keyboard.WriteString(keys)
	must.NoError(term.t, err)
}

// ends checks the exit code, and how many questions were put.
func (term *terminal) ends(code, questions int) {
	term.t.Helper()
	got := term.wait()
	<-term.closed
	if asked := strings.Count(term.text(), question); got != code || asked != questions {
		term.t.Fatalf("pawl exited %d after %d questions, want %d after %d:\n%s", got, asked, code, questions, term.text())
	}
}

func (p *project) runAsAnn(more ...string) *process {
	return p.command(append([]string{"run", "machine.yaml", "--id", "one", "--as", "ann"}, more...)...)
}

func TestStepsAppearAsTheyHappen(t *testing.T) {
	p := newProject(t)
	p.machine("held")
	term := onTerminal(p.runAsAnn())
	term.expect("→ first", `admitted slow #1 {"n":1}`, "slow #1 started")
	p.write("go", "")
	term.expect("slow #1 succeeded", "→ second", "run one succeeded in done")
	term.ends(0, 0)
	if !escapes.MatchString(term.screen.String()) {
		t.Error("nothing is styled")
	}
}

func TestAnsweringOnTheSpot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys   []string
		code   int
		shows  string
		ledger []string
	}{
		"yes":              {[]string{"y\n"}, 0, "approved by ann", []string{`{"cents":500}`}},
		"no":               {[]string{"No\n"}, 1, "rejected by ann", nil},
		"unclear, then no": {[]string{"yes but\n", "n\n"}, 1, "rejected by ann", nil},
		"later":            {[]string{"\n"}, 3, "pawl approve one", nil},
		"Ctrl-C":           {[]string{"y" + ctrlC}, 3, "To go on: pawl resume one", nil},
		"Ctrl-D":           {[]string{ctrlD}, 3, "pawl approve one", nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.machine("approval")
			term := onTerminal(p.runAsAnn())
			term.expect("Approval needed for pay", `{"cents":500}`, "money needs a person")
			for _, keys := range c.keys {
				term.answer(keys)
			}
			term.expect(c.shows)
			term.ends(c.code, len(c.keys))
			p.wantLedger(c.ledger...)
		})
	}
}

func TestACallLeftForLaterIsNotAskedAgain(t *testing.T) {
	p := newProject(t)
	p.machine("approvals")
	term := onTerminal(p.runAsAnn())
	term.answer("\n")
	term.answer("y\n")
	term.answer("n\n")
	term.ends(3, 3)
	p.wantLedger(`{"to":"bob"}`)

	term = onTerminal(p.command("resume", "one", "--as", "ann"))
	term.answer("y\n")
	term.expect("→ again")
	term.answer("y\n")
	term.ends(0, 2)
	p.wantLedger(`{"to":"bob"}`, `{"to":"ann"}`, `{"to":"cyd"}`)
}

func TestCtrlCAtAQuestionKeepsEarlierAnswers(t *testing.T) {
	p := newProject(t)
	p.machine("approvals")
	term := onTerminal(p.runAsAnn())
	term.answer("y\n")
	term.answer(ctrlC)
	term.ends(3, 2)
	if rest := term.text()[term.seen:]; strings.Contains(rest, `"ann"`) || strings.Count(rest, "Approval needed") != 2 {
		t.Errorf("it should list the two calls that still wait:\n%s", rest)
	}
	p.wantLedger()
	p.pawl(3, "resume", "one")
	p.wantLedger(`{"to":"ann"}`)
}

func TestAnAnswerComesTooLate(t *testing.T) {
	p := newProject(t)
	p.machine("approval")
	term := onTerminal(p.runAsAnn())
	term.expect("Approval needed")
	p.pawl(0, "reject", "one", "--as", "bob")
	term.answer("y\n")
	term.expect("run one failed")
	term.ends(1, 1)
	p.wantLedger()
}

func TestNothingPrompts(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*process){
		"with --json":      func(c *process) { c.Args = append(c.Args, "--json") },
		"with piped input": func(c *process) { c.Stdin = strings.NewReader("y\n") },
		"inside a tool":    func(c *process) { c.Env = append(c.Env, "PAWL_CALL_ID=some-call") },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.machine("approval")
			c := p.runAsAnn()
			change(c)
			onTerminal(c).ends(3, 0)
			p.wantLedger()
		})
	}
}

func TestProgressBarStaysOutOfTheOutput(t *testing.T) {
	p := newProject(t)
	p.write("machine.yaml", `
pawl: 1
name: steps
tools:
  work: {exec: [stub, {arg: step}]}
start: work
states:
  work: {call: work, args: {step: input}, next: done}
  done: {end: success}
`)
	p.write("inputs.jsonl", `"exit=0"`+"\n"+`"exit=0"`+"\n"+`"await=go"`+"\n")
	out, err := os.Create(p.path("out.jsonl"))
	must.NoError(t, err)
	defer out.Close()
	c := p.command("run", "machine.yaml", "--inputs", "inputs.jsonl", "--concurrency", "3", "--json")
	c.Stdout = out
	term := onTerminal(c)
	term.expect("░ 0/3", strings.Repeat("█", 20)+strings.Repeat("░", 10)+" 2/3")
	p.write("go", "")
	term.ends(0, 0)
	term.screen.mentions(t, "\r\x1b[K3 inputs: 3 succeeded")

	printed, err := os.ReadFile(out.Name())
	must.NoError(t, err)
	if !regexp.MustCompile(`\A(\{"run".*\}\n){3}\z`).Match(printed) {
		t.Errorf("the output is %q", printed)
	}
}
