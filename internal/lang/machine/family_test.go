package machine

import (
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"
)

type folder map[string]string

func (f folder) open(file string) (*Machine, error) {
	return Open(file, func(name string) ([]byte, error) {
		if source, ok := f[name]; ok {
			return []byte(source), nil
		}
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}, funcs)
}

func (f folder) load(t *testing.T, file string) *Machine {
	t.Helper()
	m, err := f.open(file)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// calling gives a machine whose one tool, on line 4, is as written.
func calling(name, tool string) string {
	return "pawl: 1\nname: " + name + "\ntools:\n  t: {" + tool + "}\nstart: s\nstates:\n  s: {call: t, next: done}\n  done: {end: success}\n"
}

// families each have their root at top/a.yaml.
var families = map[string]folder{
	"a chain with a function": {
		"top/a.yaml": calling("a", "machine: sub/b.yaml"), "top/sub/b.yaml": calling("b", "machine: ./c.yaml"), "top/sub/c.yaml": calling("c", "func: find_order"),
	},
	"itself":     {"top/a.yaml": calling("a", "machine: a.yaml")},
	"a cycle":    {"top/a.yaml": calling("a", "machine: sub/b.yaml"), "top/sub/b.yaml": calling("b", "machine: ../a.yaml")},
	"out and in": {"top/a.yaml": calling("a", "machine: ../side/b.yaml"), "side/b.yaml": calling("b", "machine: ../top/a.yaml")},
	"JSON":       {"top/a.yaml": calling("a", "machine: b.json"), "top/b.json": `{"pawl":1,"name":"b","start":"e","states":{"e":{"end":"success"}}}`},
}

// A child's run is pinned to the hash that its parent's definition gives it, and
// is later read from its own.
func TestEveryMemberHasOneHash(t *testing.T) {
	for name, files := range families {
		t.Run(name, func(t *testing.T) {
			for file := range files {
				m := files.load(t, file)
				pinned, err := Pinned(m.Definition)
				if err != nil {
					t.Fatal(err)
				}
				for range 4 {
					again, err := Pinned(pinned.Definition)
					if err != nil {
						t.Fatal(err)
					}
					expect(t, pinned.Hash, m.Hash, again.Hash, m.Hash, pinned.May, m.May)
					if tool := m.Tools["t"]; tool != nil && tool.Machine != nil {
						m, pinned = tool.Machine, pinned.Tools["t"].Machine
					}
				}
			}
		})
	}
}

func TestAHashCoversEachDescendantAndNotItsFolder(t *testing.T) {
	files := families["a chain with a function"]
	hash, moved := files.load(t, "top/a.yaml").Hash, folder{}
	for file, source := range files {
		changed := maps.Clone(files)
		changed[file] += "description: edited\n"
		expect(t, changed.load(t, "top/a.yaml").Hash == hash, false)
		moved["/else/"+file] = "# a comment\n" + source
	}
	expect(t, moved.load(t, "/else/top/a.yaml").Hash, hash)
}

func TestAFamilyMayBeLargerThanAFile(t *testing.T) {
	long := "description: " + strings.Repeat("x", 1<<20) + "\n"
	files := folder{"a.yaml": calling("a", "machine: b.yaml") + long, "b.yaml": calling("b", "machine: c.yaml") + long, "c.yaml": calling("c", "machine: a.yaml") + long}
	if _, err := Pinned(files.load(t, "a.yaml").Definition); err != nil {
		t.Fatal(err)
	}
}

func TestAToolTakesItsChildsInputAndDescription(t *testing.T) {
	files := folder{"a.yaml": calling("a", "machine: b.yaml"), "b.yaml": minimal + "description: Helps.\ninput: {type: object, maxProperties: 0}\n"}
	tool := files.load(t, "a.yaml").Tools["t"]
	expect(t, tool.Description, "Helps.", string(tool.Offer(nil)), `{"type":"object","maxProperties":0}`)
	files["a.yaml"] = calling("a", "machine: b.yaml, description: Mine., args: {}")
	tool = files.load(t, "a.yaml").Tools["t"]
	expect(t, tool.Description, "Mine.", string(tool.Offer(nil)), `{"type":"object"}`)
}

func TestMistakesInAFamily(t *testing.T) {
	const plain = "machine: sub/b.yaml"
	for _, c := range []struct{ tool, child, want string }{
		{"machine: none.yaml", "", `a.yaml:4:16: the machine "none.yaml" can't be read: file does not exist`},
		{"machine: /sub/b.yaml", minimal, "a.yaml:4:16: machine must be a path from this file's folder"},
		{`machine: sub\b.yaml`, minimal, "a.yaml:4:16: machine must be a path from this file's folder"},
		{plain + ", env: [A]", minimal, `a.yaml:4:33: "env" does nothing for a machine`},
		{plain, "pawl: [", "sub/b.yaml:"},
		{plain, "", "sub/b.yaml"},
		{plain, "[1]", "sub/b.yaml:1:1: "},
		{plain, minimal + "budgte: {}", `sub/b.yaml:5:1: unknown key "budgte"`},
		{plain, minimal + "description: [7]", "sub/b.yaml:5:14: "},
		{plain, minimal + "input: {type: thing}", "sub/b.yaml:5:"},
		{plain, minimal + "input: {type: string}", "a.yaml:4:16: a call's arguments are an object, and the input of sub/b.yaml is of type string"},
		{plain, minimal + "machines: {}", `sub/b.yaml:5:1: unknown key "machines"`},
		{plain, calling("b", "machine: a.yaml"), `sub/b.yaml:4:16: the machine "a.yaml" can't be read`},
	} {
		_, err := folder{"a.yaml": calling("a", c.tool), "sub/b.yaml": c.child}.open("a.yaml")
		if got := fmt.Sprint(err); !strings.HasPrefix(got, c.want) || strings.Contains(got, "\n") {
			t.Errorf("got %s, want only %s", got, c.want)
		}
	}
}

func TestMistakesInAHandoff(t *testing.T) {
	for want, source := range map[string]string{
		"only a machine can take over": strings.Replace(calling("a", "exec: [x]"), "call: t, next:", "handoff: t, catch:", 1),
		`"next"`:                       strings.Replace(calling("a", "machine: m.yaml"), "call:", "handoff:", 1),
	} {
		if found := problems(t, source); !strings.Contains(found[0].Message, want) {
			t.Errorf("got %v, want %s", found, want)
		}
	}
}

func TestAFamilyIsLimited(t *testing.T) {
	files := folder{"100.yaml": minimal}
	for i := range 100 {
		files[fmt.Sprint(i, ".yaml")] = calling("m", fmt.Sprint("machine: ", i+1, ".yaml"))
	}
	_, err := files.open("0.yaml")
	expect(t, err, `99.yaml:4:16: the machine "100.yaml" can't be read: a machine and its descendants are limited to 100 files`)
	for _, last := range []string{minimal, calling("m", "machine: 1.yaml")} {
		files["100.yaml"] = last
		if _, err = Pinned(files.load(t, "1.yaml").Definition); err != nil {
			t.Error(err)
		}
	}
}
