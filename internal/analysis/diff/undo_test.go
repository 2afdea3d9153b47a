package diff

import (
	"strings"
	"testing"
)

func TestANewPathToAnUndoIsListedAndPermitsNoMore(t *testing.T) {
	undone := []string{"once: input.order", "once: input.order\n    undo: void", "  audit: {machine", "  void: {exec: [./void]}\n  audit: {machine"}
	was := shop(t, undone...)
	if r := Machines(shop(t), was); !r.PermitsMore || !strings.Contains(lines(r), "its calls are now undone by another write") {
		t.Errorf("a first undo is a new write:\n%s", lines(r))
	}
	r := Machines(was, shop(t, append(undone, "next: done}", "next: done, catch: refuse}")...))
	if r.PermitsMore || !strings.Contains(lines(r), "tool void: there is a new path to this undo of pay [ → check → refuse]") {
		t.Errorf("a catch that leads to a failure gives:\n%s", lines(r))
	}
}

func TestATighteningThatCanCauseAnUndoSaysSo(t *testing.T) {
	undone := []string{"once: input.order", "once: input.order\n    undo: void", "  audit: {machine", "  void: {exec: [./void]}\n  audit: {machine"}
	r := Machines(shop(t, undone...), shop(t, append(undone, "steps: 20", "steps: 4")...))
	if r.PermitsMore || !strings.Contains(lines(r), "steps falls, and a run that it fails may undo its calls, by void") {
		t.Errorf("a smaller budget gives:\n%s", lines(r))
	}
}
