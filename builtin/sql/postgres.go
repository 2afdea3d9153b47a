package sql

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pawl/pawl/internal/data/value"
)

// maxCloseTime bounds the closing of a connection.
const maxCloseTime = 200 * time.Millisecond

// begin's SELECT also fixes the transaction's mode: after a first query, PostgreSQL
// refuses to make it writable.
const begin = `BEGIN READ ONLY;
	SET LOCAL statement_timeout = %d; SET LOCAL client_encoding = 'UTF8'; SET LOCAL bytea_output = hex;
	SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3;
	SELECT
		EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolsuper AND pg_catalog.pg_has_role(session_user, oid, 'MEMBER')),
		EXISTS (SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relkind = 'r' AND (n.nspname = 'pawl' OR c.relname LIKE 'pawl#_%%' ESCAPE '#')
			AND EXISTS (SELECT FROM pg_catalog.pg_roles r WHERE pg_catalog.pg_has_role(session_user, r.oid, 'MEMBER')
				AND pg_catalog.has_any_column_privilege(r.oid, c.oid, 'SELECT')))`

var errSuperuser = errors.New("the database role is a superuser's, whose queries can write files even in a read-only transaction; " +
	"connect as a role that has only SELECT")

// inPostgres has a connection of its own, so no setting or lock outlasts the call,
// and never commits.
func (r *request) inPostgres(ctx context.Context, url string) error {
	params := make([][]byte, len(r.params))
	for i, param := range r.params {
		if param != nil {
			params[i] = append([]byte{}, paramText(param)...)
		}
		if slices.Contains(params[i], 0) {
			return fmt.Errorf("the parameter $%d holds NUL, which PostgreSQL's text can't", i+1)
		}
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// The library's message quotes the URL.
		return errors.New("the tool's variable is not a usable postgres:// URL; check its escapes, options and files")
	}
	// Bytes are sent as hex, at twice their size.
	config.MaxProtocolMessageBodyLen = 2 * maxResultBytes
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxCloseTime)
		defer cancel()
		_ = conn.Close(closing)
	}()
	// The server's own limit comes a little later, and holds if pawl is gone by then.
	deadline, _ := ctx.Deadline()
	results, err := conn.Exec(ctx, fmt.Sprintf(begin, (max(time.Until(deadline), 0)+maxCloseTime).Milliseconds())).ReadAll()
	if err != nil {
		return err
	}
	if found := results[len(results)-1].Rows[0]; string(found[0]) != "f" {
		return errSuperuser
	} else if string(found[1]) != "f" {
		return errOwnStore
	}
	// Only a SELECT that changes nothing can be a cursor, and the extended protocol
	// takes only one statement.
	if _, err := conn.ExecParams(ctx, "DECLARE lookup NO SCROLL CURSOR FOR "+r.query, params, nil, nil, nil).Close(); err != nil {
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == syntaxError {
			return fmt.Errorf("%w; %w", err, errNotSelect)
		}
		return err
	}
	return r.fetch(conn.ExecParams(ctx, fmt.Sprintf("FETCH %d FROM lookup", r.maxRows+1), nil, nil, nil, nil))
}

const syntaxError = "42601"

// fetch leaves unread what is past a limit.
func (r *request) fetch(rows *pgconn.ResultReader) error {
	fields := slices.Clone(rows.FieldDescriptions())
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	err := r.setColumns(names)
	for err == nil && !r.Truncated && rows.NextRow() {
		err = r.add(func(i int) any { return fromPostgres(fields[i].DataTypeOID, rows.Values()[i]) })
	}
	if err != nil || r.Truncated {
		return err
	}
	_, err = rows.Close()
	if _, large := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); !large {
		return err
	} else if len(r.Rows) == 0 {
		return errLargeRow
	}
	r.Truncated = true
	return nil
}

// paramText writes a number with no exponent, which a parameter of an integer type would refuse.
func paramText(param any) string {
	if number, ok := param.(value.Decimal); ok {
		return value.Plain(number)
	}
	return value.Text(param)
}

// fromPostgres leaves as text whatever no value holds exactly.
func fromPostgres(kind uint32, data []byte) any {
	if data == nil {
		return nil
	}
	switch s := string(data); kind {
	case pgtype.BoolOID:
		return s == "t"
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.NumericOID:
		if v, err := value.Number(s); err == nil {
			return v
		}
	case pgtype.Float4OID, pgtype.Float8OID:
		if f, err := strconv.ParseFloat(s, 64); err == nil {
			return float(f)
		}
	case pgtype.ByteaOID:
		if raw, err := hex.DecodeString(strings.TrimPrefix(s, `\x`)); err == nil {
			return binary(raw)
		}
	}
	return textOrBinary(data)
}
