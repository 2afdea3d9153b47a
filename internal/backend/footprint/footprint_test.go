package footprint

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var nowhere = Place{Dir: "/nowhere/work", Workspace: "/nowhere/work", Home: "/nowhere/home"}

func TestFootprintOfALine(t *testing.T) {
	got := Of("Bash", map[string]any{"command": `cd src && timeout 5 sort -o ../out "in put" | tee $LOG; rm -r ~/old`}, nowhere)
	want := Footprint{
		Reads:   []string{"/nowhere/work/src/in put"},
		Writes:  []string{"/nowhere/work/out", "/nowhere/home/old"},
		Deletes: []string{"/nowhere/home/old"},
		Runs: [][]string{
			{"cd", "src"}, {"timeout", "5", "sort", "-o", "../out", "in put"}, {"sort", "-o", "../out", "in put"}, {"tee", "${LOG}"}, {"rm", "-r", "/nowhere/home/old"},
		},
		Doubts: []string{"tee changes ${LOG}, which is not known"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// A panic would block a call for no reason, so every program is given odd arguments.
func TestEveryProgramTakesAnyArguments(t *testing.T) {
	words := strings.Fields(`'' - -- = a a/ ../b '*' a/*/ '[' $X ~ ~x {} \; + ! \( \) -c -e -f -i -o -s -t -x -C -I -S --force --staged -exec -name -path -prune
		-delete restore checkout config set worktree add submodule foreach clone bisect run reset rm sh git <<<a >a $(ls) "$@"`)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		rounds := 10
		if among(name, "git find") {
			rounds = 1000
		}
		for range rounds {
			line := "command " + name
			for range random.IntN(5) {
				line += " " + words[random.IntN(len(words))]
			}
			if got := Of("Bash", map[string]any{"command": line}, nowhere); len(got.Runs) < 2 && len(got.Doubts) == 0 {
				t.Errorf("%s has no footprint", line)
			}
		}
	}
}
