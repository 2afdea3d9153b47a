package service

import (
	"errors"
	"fmt"
	"testing"
)

func TestTheMostFollowers(t *testing.T) {
	for most, who := range map[int]func(int) string{
		500:  func(int) string { return "ann" },
		2000: func(i int) string { return fmt.Sprint("person", i) },
	} {
		var f followers
		var leave func()
		for i := range most {
			var err error
			if _, leave, err = f.join(who(i), "r"); err != nil {
				t.Fatalf("follower %d of %d: %v", i+1, most, err)
			}
		}
		if _, _, err := f.join(who(most), "r"); !errors.Is(err, ErrBusy) || len(f.byRun["r"]) != most {
			t.Errorf("one past %d gave %v, and left %d", most, err, len(f.byRun["r"]))
		}
		leave()
		if _, _, err := f.join(who(most), "r"); err != nil {
			t.Errorf("one of %d left, and made no room: %v", most, err)
		}
	}
}
