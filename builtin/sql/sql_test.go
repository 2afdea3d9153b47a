package sql

import (
	"bytes"
	"context"
	driver "database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const orders = `CREATE TABLE orders (id bigint, customer text, placed date);
	INSERT INTO orders VALUES (1, 'ann', '2020-01-02'), (9007199254740993, 'o''neil', NULL);`

const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

// probe is a query with further arguments as JSON members, and a part of its result
// or, after "!", of its error.
type probe struct{ query, more, want string }

func (p probe) try(t *testing.T, dir, database string) {
	t.Helper()
	args := `{"query": ` + string(value.Canonical(p.query)) + strings.TrimSuffix(", "+p.more, ", ") + `}`
	result, err := run(t.Context(), pawl.Call{Args: []byte(args), Dir: dir, Env: []string{"PATH=/bin", "PAWL_CALL_ID=x", "DB=" + database}})
	got := "!"
	if err != nil {
		got += err.Error()
	} else {
		v, err := value.From(result)
		must.NoError(t, err)
		got = string(value.Canonical(v))
	}
	if want, fails := strings.CutPrefix(p.want, "!"); fails != (err != nil) || !strings.Contains(got, want) {
		t.Errorf("%.300s\n got %.300s\nwant %s", p.query, got, p.want)
	}
}

var either = []probe{
	{"SELECT id, placed FROM orders WHERE customer = $1;", `"params": ["ann"]`, `{"columns":["id","placed"],"rows":[{"id":1,"placed":"2020-01-02"}],"truncated":false}`},
	{"SELECT id, placed FROM orders WHERE customer = $2 AND id = $1 -- exact", `"params": [9007199254740993, "o'neil"]`, `[{"id":9007199254740993,"placed":null}]`},
	{"SELECT id FROM orders WHERE customer = $1", `"params": ["x' OR '1'='1"]`, `{"columns":["id"],"rows":[],"truncated":false}`},
	{"SELECT CAST($1 AS text) AS a, CAST($2 AS text) AS b, ';' AS c", `"params": ["", null]`, `[{"a":"","b":null,"c":";"}]`},
	{"SELECT id FROM orders", `"max_rows": 2`, `"truncated":false`},
	{endless + "SELECT i FROM n", `"max_rows": 2`, `"rows":[{"i":1},{"i":2}],"truncated":true`},
	{endless + "SELECT i FROM n", "", `{"i":100}],"truncated":true`},
	{endless + "SELECT i FROM n WHERE i = 1", `"seconds": 1`, "!its limit of 1 second"},
	{"SELECT 1 AS a, 2 AS a", "", `!two columns are called "a"`},
	{"SELECT $1 AS a", "", "!param"},
	{"SELECT 1 AS a", `"params": [1]`, "!param"},
	{"SELECT 1\x00; DELETE FROM orders", "", "!NUL"},
	{"SELECT nothing_here FROM orders", "", "!nothing_here"},
	{`SELECT "id" FROM "orders" WHERE "customer" = 'ann'`, "", `[{"id":1}]`},
	{`SELECT id FROM orders WHERE "custmer" <> 'ann'`, "", `!"custmer"`},
	{`SELECT "custmer" FROM orders`, "", `!"custmer"`},
	{`SELECT id FROM orders ORDER BY "custmer"`, "", `!"custmer"`},
	{"-- nothing", "", "!only one SELECT"},
	{"SELECT 1 AS a; SELECT 2 AS b", "", "!only one SELECT"},
	{"SELECT 1 AS a; DELETE FROM orders", "", "!only one SELECT"},
	{"COMMIT; DELETE FROM orders", "", "!only one SELECT"},
	{"DELETE FROM orders RETURNING id", "", "!only one SELECT"},
	{"CREATE TEMP TABLE t (a int)", "", "!only one SELECT"},
	{"DROP TABLE orders", "", "!only one SELECT"},
	{"VACUUM", "", "!only one SELECT"},
}

var unchanged = probe{"SELECT count(*) AS n FROM orders", "", `[{"n":2}]`}

func TestSQLite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := filepath.Join(dir, "shop.db")
	db, err := driver.Open("sqlite", file)
	must.NoError(t, err)
	_, err = db.Exec(orders + "CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('a cracked lid')")
	must.NoError(t, errors.Join(err, db.Close()))
	before, err := os.ReadFile(file)
	must.NoError(t, err)
	for _, p := range append([]probe{
		{"SELECT ? AS a, ? AS b, ? AS c", `"params": ["a\u0000b", 0.1, true]`, `[{"a":"a\u0000b","b":0.1,"c":1}]`},
		{"SELECT x'00ff' AS a, CAST(x'ff' AS text) AS b, x'' AS c, -9e999 AS d", "", `[{"a":{"base64":"AP8="},"b":{"base64":"/w=="},"c":{"base64":""},"d":"-Infinity"}]`},
		{"SELECT body FROM notes WHERE notes MATCH 'lid'", "", "a cracked lid"},
		{"SELECT name FROM pragma_table_info('orders')", "", `{"name":"placed"}`},
		{"SELECT value FROM json_each('[7]')", "", `{"value":7}`},
		{"SELECT $1 AS a", `"params": [18446744073709551616]`, "!past 64 bits"},
		{"SELECT $1 AS a", `"params": [19.99]`, `[{"a":19.99}]`},
		{"SELECT $1 AS a", `"params": [0.10000000000000001]`, "!can't hold every digit"},
		{"SELECT :name AS a", `"params": [1]`, "!has no number"},
		{endless + "SELECT hex(zeroblob(200000)) AS a FROM n", "", `00"}],"truncated":true`},
		{"SELECT 1e300 AS a, 1e20 AS b, 'x' || char(10) AS c", "", `[{"a":1e+300,"b":100000000000000000000,"c":"x\n"}]`},
		// All the time goes in one function, where SQLite looks for no interruption.
		{"SELECT printf('%.*c', 900000, 'a') LIKE '%' || printf('%.*c', 40000, 'a') || 'b' AS a", `"seconds": 1`, "!its limit of 1 second"},
		{"SELECT zeroblob(2000000) AS a", "", "!limit of 1 MiB"},
		{"ATTACH '" + filepath.Join(dir, "other.db") + "' AS other", "", "!only one SELECT"},
		{"VACUUM INTO '" + filepath.Join(dir, "copy.db") + "'", "", "!only one SELECT"},
		{"PRAGMA journal_mode = WAL", "", "!only one SELECT"},
		{"PRAGMA soft_heap_limit", "", "!only one SELECT"},
		{"SELECT load_extension('absent')", "", "!"},
	}, either...) {
		p.try(t, dir, "shop.db")
	}
	after, err := os.ReadFile(file)
	if entries, _ := os.ReadDir(dir); err != nil || !bytes.Equal(before, after) || len(entries) != 1 {
		t.Errorf("the folder has changed: %v, %v", entries, err)
	}

	own, err := store.Open(t.Context(), filepath.Join(dir, "pawl.db"))
	must.NoError(t, err)
	defer own.Close()
	probe{"SELECT 1 AS a", "", "!is a pawl store"}.try(t, dir, "pawl.db")
	for _, database := range []string{"absent.db", "file:shop.db?mode=rw", ".", ":memory:"} {
		probe{"SELECT 1 AS a", "", "!names no file"}.try(t, dir, database)
	}
	probe{"SELECT 1 AS a", "", "!must list one variable"}.try(t, dir, "")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	call := pawl.Call{Args: []byte(`{"query": "` + endless + `SELECT count(*) FROM n"}`), Env: []string{"DB=" + file}}
	if _, err := run(ctx, call); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past its state's timeout, a query gave %v", err)
	}
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	super := testenv.Postgres(t)
	admin, err := pgconn.Connect(t.Context(), super)
	must.NoError(t, err)
	defer admin.Close(t.Context())
	// The role may write, so that only the tool stands in the way.
	must.NoError(t, admin.Exec(t.Context(), orders+`CREATE ROLE clerk LOGIN PASSWORD 'fictional'; CREATE SEQUENCE numbers;
		CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';
		GRANT ALL ON orders, numbers TO clerk; CREATE SCHEMA pawl; CREATE TABLE pawl.runs (id text)`).Close())
	clerk, err := url.Parse(super)
	must.NoError(t, err)
	clerk.User = url.UserPassword("clerk", "fictional")
	for _, p := range append(append([]probe{
		{"SELECT 19.90 AS a, 0.12345678901234567890 AS b, $1::numeric AS c, 'NaN'::numeric AS d", `"params": [18446744073709551617]`,
			`[{"a":19.9,"b":0.1234567890123456789,"c":18446744073709551617,"d":"NaN"}]`},
		{`SELECT '\x00ff'::bytea AS a, $1::boolean AS b, 0.1::float8 AS c, '{"n": 1}'::jsonb AS d`, `"params": [true]`,
			`[{"a":{"base64":"AP8="},"b":true,"c":0.1,"d":"{\"n\": 1}"}]`},
		{"SELECT $1::text AS a", `"params": ["a\u0000b"]`, "!$1 holds NUL"},
		{"SELECT repeat('x', 400000) AS a FROM generate_series(1, 9)", "", `x"}],"truncated":true`},
		{"SELECT repeat('x', n) AS a FROM unnest(ARRAY[1, 3000000]) n", "", `[{"a":"x"}],"truncated":true`},
		{"SELECT repeat('x', 3000000) AS a", "", "!limit of 1 MiB"},
		{"SELECT 1 / (2 - n) AS a FROM generate_series(1, 3) n", "", "!division by zero"},
		{"WITH gone AS (DELETE FROM orders RETURNING id) SELECT id FROM gone", "", "!data-modifying"},
		{"SELECT wipe()", "", "!read-only transaction"},
		{"SELECT nextval('numbers')", "", "!read-only transaction"},
		{"SELECT id FROM orders FOR UPDATE", "", "!read-only transaction"},
		{"SELECT set_config('transaction_read_only', 'off', true), wipe()", "", "!before any query"},
		{"SELECT id INTO copy FROM orders", "", "!"},
		{"SET TRANSACTION READ WRITE", "", "!only one SELECT"},
		{"DO $$ BEGIN DELETE FROM orders; END $$", "", "!only one SELECT"},
		{"COPY orders TO STDOUT", "", "!only one SELECT"},
	}, either...), unchanged) {
		p.try(t, "", clerk.String())
	}
	for _, p := range limits() {
		p.try(t, "", clerk.String())
	}
	// Before version 16 a reset makes the transaction writable, and it is still never committed.
	_, _ = run(t.Context(), pawl.Call{Args: []byte(`{"query": "SELECT set_config('transaction_read_only', NULL, true), wipe()"}`), Env: []string{"DB=" + clerk.String()}})
	unchanged.try(t, "", clerk.String())

	probe{"SELECT 1 AS a", "", "!superuser"}.try(t, "", super)
	must.NoError(t, admin.Exec(t.Context(), "GRANT SELECT ON pawl.runs TO clerk").Close())
	probe{"SELECT 1 AS a", "", "!is a pawl store"}.try(t, "", clerk.String())
	probe{"SELECT 1 AS a", "", "!not a usable postgres:// URL"}.try(t, "", clerk.String()+"&sslmode=perhaps")
}
