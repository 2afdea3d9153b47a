package postgres

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/journal"
)

// Listen implements [journal.Shared], on a connection of its own.
func (s *Store) Listen(ctx context.Context, changed func(journal.RunID)) {
	for {
		s.listen(ctx, changed)
		select {
		case <-time.After(longestPause):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) listen(ctx context.Context, changed func(journal.RunID)) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err := conn.Exec(ctx, `LISTEN pawl`); err != nil {
		return
	}
	for {
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		if id, err := hex.DecodeString(notice.Payload); err == nil {
			changed(journal.RunID(id))
		}
	}
}
