package room

import (
	"testing"
	"testing/synctest"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestLargeWorkTakesTurnsAndSmallWorkDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, done := New(10*step), false
		first, leaveFirst := r.Enter(t.Context())
		must.NoError(t, Take(first, 99*step))
		second, leaveSecond := r.Enter(t.Context())
		must.NoError(t, Take(second, step/2))
		go func() {
			defer leaveSecond()
			done = Take(second, step) == nil
		}()
		if synctest.Wait(); done {
			t.Error("the room was full, and more was taken")
		}
		leaveFirst()
		if synctest.Wait(); !done || !r.free.TryAcquire(r.size) {
			t.Errorf("the second went on: %v; or room was not given back", done)
		}
	})
}

func TestWorkThatHasLeftTakesNoRoom(t *testing.T) {
	r := New(10 * step)
	ctx, leave := r.Enter(t.Context())
	leave()
	if TakeForResult(ctx, make([]byte, step)); !r.free.TryAcquire(r.size) {
		t.Error("room was taken that nobody will give back")
	}
}
