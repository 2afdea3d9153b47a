package postgres

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// proxy stands between a store and its database.
type proxy struct {
	url string
	// lose is how many more answers to groups are dropped, with their connections.
	lose atomic.Int64
	// cut drops every connection at its next request.
	cut atomic.Bool
	// accepted counts connections. The first silenced of them stay open, and carry nothing more.
	accepted, silenced atomic.Int64
}

func newProxy(t *testing.T, database string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	u, err := url.Parse(database)
	must.NoError(t, err)
	p := &proxy{url: strings.Replace(database, u.Host, listener.Addr().String(), 1)}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.carry(client, u.Host, p.accepted.Add(1))
		}
	}()
	return p
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (p *proxy) carry(client net.Conn, address string, number int64) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			if number <= p.silenced.Load() {
				return len(data), nil
			}
			if p.cut.Load() {
				return 0, io.ErrClosedPipe
			}
			doomed.Store(bytes.Contains(data, []byte(`"op":`)) && p.lose.Add(-1) >= 0)
			return server.Write(data)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
		if doomed.Load() {
			return 0, io.ErrClosedPipe
		}
		return client.Write(data)
	}), server)
}

func open(t testing.TB, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, s.Close()) })
	return s
}

// begin makes a run, and gives its lease and a function that gives each next commit.
func begin(t *testing.T, s *Store, id journal.RunID) (journal.Lease, func(journal.Lease) journal.Commit) {
	chain := journal.Chain{Run: id}
	next := func(lease journal.Lease) journal.Commit {
		return journal.Commit{Record: chain.Extend([]string{"tick"}, []byte("{}")), Lease: lease, Summary: &journal.Summary{Status: "running"}}
	}
	lease, err := s.Create(t.Context(), journal.Run{ID: id}, []byte("{}"), next(journal.Lease{}))
	must.NoError(t, err)
	return lease, next
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func takeOver(t *testing.T, s *Store, id journal.RunID) {
	t.Helper()
	var err error
	must.Eventually(t, "the lease is free", func() bool {
		_, err = s.Acquire(t.Context(), id)
		return !errors.Is(err, journal.ErrLeased)
	})
	must.NoError(t, err)
}

func TestFaults(t *testing.T) {
	t.Parallel()
	server := testenv.Postgres(t)
	for name, test := range map[string]func(*testing.T, string){
		"a lost answer is looked up":                            lostAnswers,
		"silent connections cost no lease":                      silentConnections,
		"a connection that is given up frees its place":         abandonedConnections,
		"a dump that is loaded again is noticed":                restoredDump,
		"a store of the last release keeps its keys and grants": upgraded,
		"a silent process loses its lease":                      silentHolder,
		"a lease that could not be released runs out":           unreleased,
		"stores set up together":                                setUpTogether,
		"a newer store, or another program's, is refused":       refusedStores,
		"a bad change fails no other":                           badNeighbour,
		"the stated defaults":                                   statedDefaults,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, database(t, server))
		})
	}
}

// Each of these would be refused, or would count twice, if it were made again.
func lostAnswers(t *testing.T, url string) {
	p, ctx := newProxy(t, url), t.Context()
	s := open(t, p.url)
	losing := func(do func() error) {
		t.Helper()
		p.lose.Store(2)
		if must.NoError(t, do()); p.lose.Load() >= 0 {
			t.Fatal("no answer was lost")
		}
	}
	var lease journal.Lease
	var next func(journal.Lease) journal.Commit
	losing(func() error { lease, next = begin(t, s, "a"); return nil })
	losing(func() error {
		c := next(lease)
		c.TakeKeys, c.Release = []value.Digest{{1}}, true
		return s.Append(ctx, c)
	})
	losing(func() (err error) { lease, err = s.Acquire(ctx, "a"); return err })
	losing(func() error { return s.ChangeNote(ctx, "s", "k", func(old []byte) []byte { return append(old, 'x') }) })
	must.NoError(t, s.Append(ctx, next(lease)))
	if note, err := journal.ReadNote(ctx, s, "s", "k"); string(note) != "x" || lease.Epoch != 2 {
		t.Errorf("the note is %q (%v), and the lease %v", note, err, lease)
	}
}

func silentHolder(t *testing.T, url string) {
	p, rival := newProxy(t, url), open(t, url)
	s := open(t, p.url+"&pawl_lease=1s")
	lost, next := begin(t, s, "lost")
	kept, _ := begin(t, s, "kept")
	p.cut.Store(true)
	takeOver(t, rival, "lost")
	p.cut.Store(false)
	is(t, s.Renew(t.Context(), lost), journal.ErrLeaseLost)
	is(t, s.Append(t.Context(), next(lost)), journal.ErrLeaseLost)
	must.NoError(t, s.Renew(t.Context(), kept))

	// One that is merely idle goes on renewing.
	var first, later time.Time
	const expiry = `SELECT expires FROM pawl.writers w JOIN pawl.runs r ON w.id = owner WHERE r.id = 'kept'`
	must.NoError(t, rival.pool.QueryRow(t.Context(), expiry).Scan(&first))
	must.Eventually(t, "an idle store renews its leases", func() bool {
		must.NoError(t, rival.pool.QueryRow(t.Context(), expiry).Scan(&later))
		return later.Sub(first) >= s.term
	})
}

// A firewall or a NAT forgets the connections that are open, and tells nobody. New ones work.
func silentConnections(t *testing.T, url string) {
	p, rival, ctx := newProxy(t, url), open(t, url), t.Context()
	s := open(t, p.url+"&pawl_lease=6s")
	lease, next := begin(t, s, "a")
	silence := func() {
		var all []*pgxpool.Conn
		for range s.pool.Config().MaxConns {
			all = append(all, must.Value(s.pool.Acquire(ctx)))
		}
		p.silenced.Store(p.accepted.Load())
		for _, conn := range all {
			conn.Release()
		}
	}
	// keepsLease has the rival try for the lease until the store has renewed it.
	keepsLease := func() {
		expiry := func() (at time.Time) {
			must.NoError(t, rival.pool.QueryRow(ctx, `SELECT expires FROM pawl.writers JOIN pawl.runs ON writers.id = owner`).Scan(&at))
			return at
		}
		for first := expiry(); expiry().Equal(first); <-time.After(20 * time.Millisecond) {
			_, err := rival.Acquire(ctx, "a")
			is(t, err, journal.ErrLeased)
		}
	}
	silence()
	appended := make(chan error, 1)
	go func() { appended <- s.Append(ctx, next(lease)) }()
	keepsLease()
	must.NoError(t, <-appended)

	silence() // This time only the renewal of an idle store finds out.
	keepsLease()
}

// The driver would keep each place in the pool for 15 seconds more.
func abandonedConnections(t *testing.T, url string) {
	p := newProxy(t, url)
	s := open(t, p.url)
	var all []*pgxpool.Conn
	for range s.pool.Config().MaxConns {
		all = append(all, must.Value(s.pool.Acquire(t.Context())))
	}
	p.silenced.Store(p.accepted.Load())
	for _, conn := range all {
		soon, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		is(t, conn.Ping(soon), context.DeadlineExceeded)
		cancel()
		conn.Release()
	}
	patient, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	must.NoError(t, s.pool.Ping(patient))
}

func unreleased(t *testing.T, url string) {
	p := newProxy(t, url)
	s := open(t, p.url+"&pawl_lease=1s")
	lease, _ := begin(t, s, "a")
	s.patience = 0
	p.cut.Store(true)
	if err := s.Release(t.Context(), lease); err == nil || !strings.Contains(err.Error(), "out of reach") {
		t.Fatalf("releasing gave %v", err)
	}
	p.cut.Store(false)
	s.patience = outagePatience
	takeOver(t, s, "a")
}

func setUpTogether(t *testing.T, url string) {
	var opening sync.WaitGroup
	keys := make([][]byte, 6)
	for i := range keys {
		opening.Go(func() {
			if s, err := Open(t.Context(), url); err != nil {
				t.Error(err)
			} else {
				keys[i] = s.OnceSecret()
				s.Close()
			}
		})
	}
	opening.Wait()
	for _, key := range keys {
		if len(key) != onceSecretBytes || !bytes.Equal(key, keys[0]) {
			t.Fatalf("their once secrets are %x", keys)
		}
	}
}

func refusedStores(t *testing.T, url string) {
	refuses := func(cause string) {
		t.Helper()
		if _, err := Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("opening gave %v, want %q", err, cause)
		}
	}
	execute(t, url, `CREATE SCHEMA pawl; CREATE TABLE pawl.runs ()`)
	refuses("not a pawl store")
	execute(t, url, `DROP TABLE pawl.runs`)
	open(t, url)
	execute(t, url, `INSERT INTO pawl.migrations (version_id, is_applied) VALUES (1000, true)`)
	refuses("newer release")
}

func badNeighbour(t *testing.T, url string) {
	s := open(t, url)
	lease, next := begin(t, s, "a")
	// With no writer's goroutine to race, the two are sure to be one group.
	w := &writer{store: s, id: "other"}
	bad := &change{Op: "append", Run: bytea("a"), Seq: 2} // it has no hash
	group := []*request{{change: must.Value(changeOf("append", next(lease)))}, {change: bad}}
	if w.commit(group); group[0].err != nil || group[0].outcome != 0 || group[1].err == nil {
		t.Errorf("the good one gave %d, %v, and the bad one %v", group[0].outcome, group[0].err, group[1].err)
	}
}

func TestARestartLosesNoCommitLeaseOrListener(t *testing.T) {
	t.Parallel()
	server := testenv.PostgresServer(t)
	s, other := open(t, server.Address+"&pawl_lease=1m"), open(t, server.Address)
	ctx, stop := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	defer listening.Wait()
	defer stop()
	var heard atomic.Bool
	listening.Go(func() { other.Listen(ctx, func(id journal.RunID) { heard.Store(id == "a\x00") }) })
	lease, next := begin(t, s, "a\x00")
	execute(t, server.Address, `UPDATE pawl.writers SET expires = now() - interval '1 hour'`) // as after a long outage
	server.Stop()
	server.Start()
	_, err := other.Acquire(ctx, lease.Run)
	is(t, err, journal.ErrLeased)

	server.Stop()
	heard.Store(false)
	appended := make(chan error)
	go func() { appended <- s.Append(ctx, next(lease)) }()
	server.Start()
	must.NoError(t, <-appended)
	must.Eventually(t, "the listener comes back", func() bool {
		must.NoError(t, s.Append(ctx, next(lease)))
		return heard.Load()
	})
}
