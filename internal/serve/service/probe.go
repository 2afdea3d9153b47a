package service

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
)

const (
	probeTopic = "probe"
	// A probe writes more than most commits do, so that it is the first to find no room.
	probeBytes = 64 << 10
	// probeEvery is how long a probe that has succeeded counts, unless a request fails meanwhile.
	probeEvery = 5 * time.Second
)

// Probe fails unless the store can be read and written, and drives runs.
func (s *Service) Probe(ctx context.Context) error {
	store := s.Runner.Store
	if err := store.Check(ctx); err != nil || time.Since(time.UnixMilli(s.probed.Load())) < probeEvery {
		return err
	}
	// A commit can't be given up, so it is shared and waited for apart.
	written := s.probing.DoChan("", func() (any, error) {
		err := store.ChangeNote(context.WithoutCancel(ctx), probeTopic, "", func([]byte) []byte {
			noise := make([]byte, probeBytes)
			rand.Read(noise)
			return noise
		})
		if err == nil {
			s.probed.Store(time.Now().UnixMilli())
		}
		return nil, err
	})
	select {
	case result := <-written:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checkWritable spares a start the wait for a store that takes no writes, after which its client would have left.
func (s *Service) checkWritable(ctx context.Context) error {
	if time.Since(time.UnixMilli(s.probed.Load())) < probeEvery {
		return nil
	}
	soon, cancel := context.WithTimeout(ctx, probeEvery)
	defer cancel()
	err := s.Probe(soon)
	if ctx.Err() == nil && soon.Err() != nil {
		return &journal.Fault{Cause: "it has taken no write for " + text.Length(probeEvery), Err: journal.ErrUnavailable}
	}
	return err
}

// StoreDetail tells a caller what is wrong with the store, without naming it.
func StoreDetail(err error) string {
	if fault, ok := errors.AsType[*journal.Fault](err); ok {
		return "the store can't be used: " + fault.Cause
	} else if errors.Is(err, journal.ErrMoved) {
		return journal.ErrMoved.Error()
	} else if errors.Is(err, journal.ErrRestored) {
		return journal.ErrRestored.Error()
	}
	return journal.ErrUnavailable.Error()
}

func ofStore(err error) bool {
	return journal.Halted(err) || is[*journal.Fault](err) || errors.Is(err, journal.ErrUnavailable)
}
