package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/manual"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestTutorial(t *testing.T) {
	testenv.Program(t, "curl")
	newProject(t).follow(manual.Read(t, "docs/tutorial.md"))
}

func TestTheGuideToAttachments(t *testing.T) {
	p := newProject(t)
	p.write("march.pdf", "%PDF-1.7\n")
	p.follow(manual.Read(t, "docs/guides/attach.md"))
}

func TestReadmeShowsARealMachineAndItsOutput(t *testing.T) {
	p, page := newProject(t), manual.Read(t, "README.md")
	p.pawl(0, "init", "refund", ".")
	p.write("machine.yaml", page.First("yaml"))
	p.follow(page)
}

// follow does what a page tells its reader to do. It saves each block that names a file, at the
// end of any earlier block for that file. It runs each command of the console blocks, which must
// print what the page shows.
func (p *project) follow(page *manual.Page) {
	p.t.Helper()
	testenv.Program(p.t, "sh")
	// The pages' server has the default address, and this test's has a free port.
	const shownURL = "http://127.0.0.1:8470"
	url, commands, files := shownURL, 0, map[string]string{}
	for _, block := range page.Blocks {
		if block.File != "" {
			files[block.File] += block.Text
			p.write(block.File, files[block.File])
		} else if block.Language == "console" {
			for _, step := range strings.Split("\n"+block.Text, "\n$ ")[1:] {
				command, want := cutCommand(step)
				if args, serves := strings.CutPrefix(command, "pawl serve "); serves {
					url = p.serve(strings.Fields(args)...).URL
				} else if got := p.shell(strings.ReplaceAll(command, shownURL, url)); !matchesShown(got, want) {
					p.t.Fatalf("$ %s\nprinted:\n%s\nand the page shows:\n%s", command, got, want)
				}
				commands++
			}
		}
	}
	if commands == 0 {
		p.t.Fatal("the page has no command")
	}
}

var commandLines = regexp.MustCompile(`^(.*\\\n)*.*`)

// cutCommand parts a command, whose lines may end in a backslash, from its output.
func cutCommand(step string) (command, output string) {
	command = commandLines.FindString(step)
	return command, step[len(command):]
}

// matchesShown compares an output with a page's, where … stands for any text.
func matchesShown(got, shown string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(shown)), "…", ".*")
	return regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(strings.TrimSpace(got))
}

// shell gives all that a command line prints, whatever its exit code.
func (p *project) shell(line string) string {
	p.t.Helper()
	c := p.command()
	c.Path, c.Args, c.Stderr = must.Value(exec.LookPath("sh")), []string{"sh", "-c", line}, &c.stdout
	must.NoError(p.t, c.Start())
	c.wait()
	return c.stdout.String()
}
