// Package sql gives a machine one tool, sql.query, that reads from a SQLite or
// PostgreSQL database. No text of a query is inspected here: the database's own
// parser and permissions keep it to one statement that only reads.
package sql

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

const (
	defaultRows    = 100
	defaultSeconds = 30
	maxColumns     = 200
	maxResultBytes = 1 << 20
)

const argsSchema = `{"type": "object", "required": ["query"], "additionalProperties": false, "properties": {
	"query": {"type": "string", "minLength": 1, "maxLength": 100000, "description": "One SELECT. Write $1, $2 and so on for params."},
	"params": {"type": "array", "maxItems": 1000, "items": {"type": ["string", "number", "boolean", "null"]}},
	"max_rows": {"type": "integer", "minimum": 1, "maximum": 10000, "description": "100 unless given."},
	"seconds": {"type": "integer", "minimum": 1, "maximum": 300, "description": "The time limit: 30 unless given."}}}`

const resultSchema = `{"type": "object", "required": ["columns", "rows", "truncated"], "properties": {
	"columns": {"type": "array", "items": {"type": "string"}},
	"rows": {"type": "array", "items": {"type": "object"}},
	"truncated": {"type": "boolean"}}}`

var (
	errOwnStore = errors.New("this database is a pawl store, which no tool may read")
	errLargeRow = fmt.Errorf("a row or a value is larger than the limit of %d MiB; select less of it", maxResultBytes>>20)
)

// Funcs returns the tool sql.query.
func Funcs() []pawl.Func {
	return []pawl.Func{{
		Name: "sql.query", Effect: pawl.Read, Args: argsSchema, Result: resultSchema, Run: run,
		Description: "Run one read-only SQL query. If truncated is true, there were more rows: narrow the query.",
	}}
}

// request is a query, and what it has found so far.
type request struct {
	query   string
	params  []any
	maxRows int64
	seconds int64
	bytes   int

	Columns   []string         `json:"columns"`
	Rows      []map[string]any `json:"rows"`
	Truncated bool             `json:"truncated"`
}

func newRequest(data []byte) (*request, error) {
	parsed, err := value.Parse(data)
	if err != nil {
		return nil, err
	}
	args, _ := parsed.(map[string]any)
	r := &request{}
	r.query, _ = args["query"].(string)
	r.params, _ = args["params"].([]any)
	r.maxRows, _ = args["max_rows"].(int64)
	r.seconds, _ = args["seconds"].(int64)
	r.maxRows, r.seconds = cmp.Or(r.maxRows, defaultRows), cmp.Or(r.seconds, defaultSeconds)
	if strings.Contains(r.query, "\x00") {
		return nil, errors.New("the query holds NUL; pass such text in params")
	}
	return r, nil
}

func run(ctx context.Context, call pawl.Call) (any, error) {
	database, err := connectionString(call.Env)
	if err != nil {
		return nil, err
	}
	r, err := newRequest(call.Args)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(r.seconds)*time.Second)
	defer cancel()
	var result any
	if strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://") {
		result, err = r, r.inPostgres(limited, database)
	} else {
		result, err = runInReader(limited, call, database)
	}
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fmt.Errorf("the query passed its limit of %s; narrow it", text.Count(r.seconds, "second"))
	}
	return nil, err
}

// connectionString gives the value of the tool's one variable, whatever its name, so that tools can
// have different databases.
func connectionString(env []string) (string, error) {
	var found []string
	for _, entry := range env {
		if name, v, _ := strings.Cut(entry, "="); name != "PATH" && name != adapter.CallIDVariable {
			found = append(found, v)
		}
	}
	if len(found) != 1 || found[0] == "" {
		return "", errors.New("the tool's `env` must list one variable, set to a SQLite file or a postgres:// URL")
	}
	return found[0], nil
}

func (r *request) setColumns(names []string) error {
	if len(names) > maxColumns {
		return fmt.Errorf("the query gives more than the limit of %d columns; select fewer", maxColumns)
	}
	for _, name := range names {
		name = toText(name)
		if slices.Contains(r.Columns, name) {
			return fmt.Errorf("two columns are called %q; rename one with AS", text.Clip(name, 100))
		}
		r.Columns = append(r.Columns, name)
	}
	return nil
}

// add keeps a row, or sets Truncated if there is no room for it.
func (r *request) add(cell func(column int) any) error {
	r.Truncated = int64(len(r.Rows)) == r.maxRows
	if r.Truncated {
		return nil
	}
	row := make(map[string]any, len(r.Columns))
	r.bytes += len("{") // The last cell's comma stands for the other brace.
	for i, name := range r.Columns {
		row[name] = cell(i)
		r.bytes += len(value.Canonical(name)) + len(value.Canonical(row[name])) + len(":,")
		r.Truncated = r.bytes > maxResultBytes
		if r.Truncated && len(r.Rows) == 0 {
			return errLargeRow
		} else if r.Truncated {
			return nil
		}
	}
	r.Rows = append(r.Rows, row)
	return nil
}

func toText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func binary(data []byte) any {
	return map[string]any{"base64": base64.StdEncoding.EncodeToString(data)}
}

func textOrBinary(data []byte) any {
	if !utf8.Valid(data) {
		return binary(data)
	}
	return string(data)
}

func float(f float64) any {
	if v, err := value.Float(f); err == nil {
		return v
	} else if math.IsNaN(f) {
		return "NaN"
	} else if f < 0 {
		return "-Infinity"
	}
	return "Infinity"
}
