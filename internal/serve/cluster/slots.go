package cluster

import (
	"context"
	"sync"

	"go.temporal.io/sdk/worker"
)

// mostAsleep bounds the runs that a worker keeps in memory while they sleep. Any more keep their slots.
const mostAsleep = 1000

// slots has Temporal hand a worker runs for as long as too few of its own are awake.
type slots struct {
	// awake has an entry for each run that is being driven and does not sleep.
	awake chan struct{}

	mu sync.Mutex
	// taken counts the runs that do not sleep, and the polls that may bring one.
	taken, asleep int
	// freed is closed, and replaced, whenever taken falls.
	freed chan struct{}
}

func newSlots(size int) *slots {
	return &slots{awake: make(chan struct{}, size), freed: make(chan struct{})}
}

// tuner gives Temporal these slots for its activities, and its usual number for the rest.
func (s *slots) tuner() (worker.WorkerTuner, error) {
	usual, err := worker.NewFixedSizeTuner(worker.FixedSizeTunerOptions{})
	if err != nil {
		return nil, err
	}
	return worker.NewCompositeTuner(worker.CompositeTunerOptions{
		ActivitySlotSupplier: s, WorkflowSlotSupplier: usual.GetWorkflowTaskSlotSupplier(), LocalActivitySlotSupplier: usual.GetLocalActivitySlotSupplier(),
		NexusSlotSupplier: usual.GetNexusSlotSupplier(), SessionActivitySlotSupplier: usual.GetSessionActivitySlotSupplier(),
	})
}

// take takes a slot, or else gives what is closed when one may be free.
func (s *slots) take() (freed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken >= cap(s.awake) {
		return s.freed
	}
	s.taken++
	return nil
}

func (s *slots) giveBack() {
	s.taken--
	close(s.freed)
	s.freed = make(chan struct{})
}

// sleep is for [runner.WithSlot]. A run that wakes waits only for other runs: a poll may hold its slot for a minute.
func (s *slots) sleep() (wake func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.asleep == mostAsleep {
		return func() {}
	}
	s.asleep++
	s.giveBack()
	<-s.awake
	return func() {
		s.mu.Lock()
		s.asleep, s.taken = s.asleep-1, s.taken+1
		s.mu.Unlock()
		s.awake <- struct{}{}
	}
}

// ReserveSlot implements [worker.SlotSupplier], as do the methods below.
func (s *slots) ReserveSlot(ctx context.Context, _ worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	for freed := s.take(); freed != nil; freed = s.take() {
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return &worker.SlotPermit{}, nil
}

func (s *slots) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit {
	if s.take() != nil {
		return nil
	}
	return &worker.SlotPermit{}
}

func (s *slots) MarkSlotUsed(worker.SlotMarkUsedInfo) {}

func (s *slots) ReleaseSlot(worker.SlotReleaseInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.giveBack()
}

func (s *slots) MaxSlots() int { return 0 }
