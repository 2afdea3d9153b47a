package postgres

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/backend/store/storetest"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func execute(t testing.TB, url, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), sql)
	must.NoError(t, err)
}

// database makes an empty one, whose defaults are the least helpful.
func database(t testing.TB, server string) string {
	name := "d" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE DATABASE "+name)
	execute(t, server, "ALTER DATABASE "+name+" SET default_transaction_isolation = serializable")
	return strings.Replace(server, "/postgres?", "/"+name+"?", 1)
}

func BenchmarkReservations(b *testing.B) {
	server := testenv.Postgres(b)
	storetest.BenchmarkReservations(b, func(b *testing.B, key []byte, n int) journal.Store {
		s := open(b, database(b, server))
		must.Value(s.pool.Exec(b.Context(), `INSERT INTO pawl.reservations SELECT $1, false, i, i FROM generate_series(1, $2::int) i`, key, n))
		return s
	})
}

func TestContract(t *testing.T) {
	t.Parallel()
	server := testenv.Postgres(t)
	storetest.Run(t, func(t *testing.T) func() (journal.Store, error) {
		url := database(t, server)
		return func() (journal.Store, error) { return Open(context.Background(), url) }
	})
}
