package postgres

import (
	"crypto/rand"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/backend/store/storetest"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// restoredDump has no folder for marks, and no process outlives a restore, so the database must notice alone.
func restoredDump(t *testing.T, address string) {
	run := func(program string, args ...string) {
		if out, err := exec.CommandContext(t.Context(), testenv.PostgresProgram(t, program), args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
	}
	storetest.RunRestore(t, storetest.Restorable{
		Connect: func() (journal.Store, error) { return Open(t.Context(), address) },
		Backup: func() func() {
			dump := filepath.Join(t.TempDir(), "dump")
			run("pg_dump", "--schema=pawl", "--format=custom", "--file", dump, address)
			execute(t, address, `VACUUM FULL FREEZE pawl.history`) // This rewrites the table, and is no restore.
			return func() { run("pg_restore", "--clean", "--dbname", address, dump) }
		},
	})
}

func upgraded(t *testing.T, address string) {
	ctx, account := t.Context(), "a"+strings.ToLower(rand.Text())
	execute(t, address, `CREATE SCHEMA pawl`)
	pool := must.Value(pgxpool.New(ctx, address))
	defer pool.Close()
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	migrations := must.Value(goose.NewProvider(goose.DialectPostgres, db, must.Value(fs.Sub(migrationFiles, "migrations")), goose.WithTableName("pawl.migrations")))
	must.Value(migrations.UpTo(ctx, 2))
	execute(t, address, strings.ReplaceAll(`
		INSERT INTO pawl.runs (id, machine, definition, trial, scripted, status, state, cause, asks, epoch) VALUES ('a', '', '', false, false, '', '', '', false, 0);
		INSERT INTO pawl.claims SELECT decode(repeat('00', 32), 'hex'), key FROM pawl.runs;
		CREATE ROLE ACCOUNT LOGIN PASSWORD 'ACCOUNT';
		GRANT USAGE ON SCHEMA pawl TO ACCOUNT;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA pawl TO ACCOUNT`, "ACCOUNT", account))
	open(t, address)

	limited := must.Value(url.Parse(address))
	limited.User = url.UserPassword(account, account)
	s, key := open(t, limited.String()), value.Digest{}
	if !must.Value(s.KeyTaken(ctx, key)) {
		t.Fatal("the key was lost")
	}
	chain := journal.Chain{Run: "a"}
	must.NoError(t, s.Append(ctx, journal.Commit{Record: chain.Extend([]string{"tick"}, nil), FreeKeys: []value.Digest{key}}))
	if must.Value(s.KeyTaken(ctx, key)) {
		t.Fatal("the key's run can't free it")
	}
	must.Value(s.Reserved(ctx, key, time.Time{}))
	begin(t, s, "b")
	_, err := s.Acquire(ctx, "b")
	is(t, err, journal.ErrLeased)
}

func TestACopyTakesItsSourcesPlace(t *testing.T) {
	t.Parallel()
	server, ctx, key := testenv.Postgres(t), t.Context(), value.Digest{1}
	source := must.Value(sqlite.Open(ctx, filepath.Join(t.TempDir(), "pawl.db")))
	defer source.Close()
	chain, at := journal.Chain{Run: "a"}, time.UnixMilli(1000)
	must.Value(source.Create(ctx, journal.Run{ID: "a"}, []byte("{}"), journal.Commit{
		Record: chain.Extend([]string{"start"}, []byte("{}")), Summary: &journal.Summary{}, Release: true, TakeKeys: []value.Digest{key},
		Reservations: []journal.Reservation{
			{Key: key, At: at, Amount: apd.New(725, -2)}, {Key: key, At: at, Amount: apd.New(1, 0)}, {Key: key, At: at, Amount: apd.New(1, 0), GiveBack: true},
		},
	}))
	must.Value(source.AddKeys(ctx, []value.Digest{{2}}))
	copyOnce := func() *Store {
		address := database(t, server)
		must.Value(open(t, address).Copy(ctx, source))
		return open(t, address)
	}

	first := copyOnce()
	is(t, source.Check(ctx), journal.ErrMoved)
	must.NoError(t, first.Check(ctx))
	must.NoError(t, first.Append(ctx, journal.Commit{Record: chain.Extend([]string{"tick"}, nil), FreeKeys: []value.Digest{key, {2}}}))
	total := must.Value(first.Reserved(ctx, key, at))
	if runs, added := must.Value(first.KeyTaken(ctx, key)), must.Value(first.KeyTaken(ctx, value.Digest{2})); runs || !added || total.String() != "7.25" {
		t.Errorf("the run's freed key is taken: %t; the added key is: %t; the total is %s", runs, added, total)
	}
	is(t, copyOnce().Check(ctx), journal.ErrRestored)
}

// replicated is a primary with a standby. Its address leads to whichever takes writes.
type replicated struct {
	primary, standby *testenv.Server
	address          string
}

func replicate(t *testing.T, primary *testenv.Server) replicated {
	standby := testenv.PostgresStandby(t, primary)
	first, second := must.Value(url.Parse(primary.Address)).Host, must.Value(url.Parse(standby.Address)).Host
	return replicated{primary, standby, strings.Replace(primary.Address, first, first+","+second, 1) + "&target_session_attrs=read-write"}
}

func TestALosslessFailoverCostsNoLeaseAndIsNoRestore(t *testing.T) {
	t.Parallel()
	const term = 3 * time.Second
	r, ctx := replicate(t, testenv.PostgresServer(t)), t.Context()
	execute(t, r.primary.Address, `ALTER SYSTEM SET synchronous_standby_names = '*'`)
	execute(t, r.primary.Address, `SELECT pg_reload_conf()`)
	execute(t, r.primary.Address, `DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync') LOOP
		PERFORM pg_sleep(0.01), pg_stat_clear_snapshot(); END LOOP; END $$`)
	// The holder is kept away until the rival has tried, so no renewal of its own can save the lease.
	toStandby := newProxy(t, r.standby.Address)
	toStandby.cut.Store(true)
	standbyHost, proxyHost := must.Value(url.Parse(r.standby.Address)).Host, must.Value(url.Parse(toStandby.url)).Host
	holder := open(t, strings.Replace(r.address, standbyHost, proxyHost, 1)+"&pawl_lease="+term.String())
	rival := open(t, r.address)
	lease, next := begin(t, holder, "a")

	r.primary.Stop()
	appended := make(chan error, 1)
	go func() { appended <- holder.Append(ctx, next(lease)) }()
	// The outage lasts until the lease has expired, and the standby has been up for more than a term.
	execute(t, r.standby.Address, `SELECT pg_sleep_until(max(greatest(expires, pg_postmaster_start_time() + term))) FROM pawl.writers`)
	execute(t, r.standby.Address, `SELECT pg_promote()`)
	_, err := rival.Acquire(ctx, "a")
	is(t, err, journal.ErrLeased)
	toStandby.cut.Store(false)
	must.NoError(t, <-appended)
	must.NoError(t, holder.Check(ctx))

	// The grace is given once: a holder that stays away still loses its lease.
	toStandby.cut.Store(true)
	takeOver(t, rival, "a")
	toStandby.cut.Store(false)
}

func TestAFailoverThatLosesACommitIsARestore(t *testing.T) {
	for name, restarts := range map[string]bool{"a process that saw the commit": false, "a new process on its host": true} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if restarts {
				must.NoError(t, os.Mkdir(filepath.Dir(store.DefaultFile), 0o700))
			}
			primary, ctx := testenv.PostgresServer(t), t.Context()
			first := open(t, primary.Address)
			lease, next := begin(t, first, "kept")
			must.NoError(t, first.Close())
			r := replicate(t, primary)
			r.standby.Stop()
			s, idle := open(t, r.address), open(t, r.address)
			begin(t, idle, "lost too")
			begin(t, s, "lost")
			if restarts {
				must.NoError(t, s.Close())
			}
			primary.Stop()
			r.standby.Start()
			execute(t, r.standby.Address, `SELECT pg_promote()`)
			if restarts {
				s = open(t, r.address)
			}

			is(t, s.Append(ctx, next(lease)), journal.ErrRestored)
			elsewhere := open(t, r.standby.Address)
			is(t, elsewhere.Check(ctx), journal.ErrRestored)
			must.NoError(t, elsewhere.AcceptRestore(ctx))
			// Marks from before the restore no longer count.
			begin(t, idle, "new")
			must.NoError(t, s.Check(ctx))
		})
	}
}
