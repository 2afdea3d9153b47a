package sql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	store "github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// This file uses SQLite's C interface. The database/sql driver runs every statement
// of a text, has no authorizer, and rewrites dates.

const (
	maxLockWait = 5 * time.Second
	// transient has SQLite copy a bound value.
	transient = ^uintptr(0)
)

var errNotSelect = errors.New("only one SELECT is allowed, which may start with WITH")

// authorize is asked about each thing that a statement would do, as it is compiled.
// That is when some pragmas act, on the whole process.
func authorize(_ *libc.TLS, _ uintptr, action int32, name, _, _, _ uintptr) int32 {
	switch action {
	case lib.SQLITE_SELECT, lib.SQLITE_READ, lib.SQLITE_FUNCTION, lib.SQLITE_RECURSIVE:
		return lib.SQLITE_OK
	case lib.SQLITE_PRAGMA:
		// FTS5 asks for the first, and the rest describe tables.
		if slices.Contains(strings.Fields("data_version table_info table_list index_list index_info foreign_key_list"), libc.GoString(name)) {
			return lib.SQLITE_OK
		}
	}
	return lib.SQLITE_DENY
}

// callback gives a top-level function in the form that the translated C calls.
func callback[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

type connection struct {
	tls *libc.TLS
	db  uintptr
	// out has room for the two pointers that a call may give back.
	out uintptr
}

const pointerBytes = unsafe.Sizeof(uintptr(0))

func (c *connection) outPointer(i uintptr) uintptr {
	return *(*uintptr)(unsafe.Pointer(&libc.GoBytes(c.out+i*pointerBytes, int(pointerBytes))[0]))
}

func (c *connection) check(code int32) error {
	switch code {
	case lib.SQLITE_OK, lib.SQLITE_ROW, lib.SQLITE_DONE:
		return nil
	case lib.SQLITE_AUTH:
		return errNotSelect
	case lib.SQLITE_TOOBIG:
		return errLargeRow
	}
	return errors.New("SQLite: " + libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db)))
}

// withText gives use a C string that lasts until it returns.
func (c *connection) withText(s string, use func(uintptr) int32) error {
	p, err := libc.CString(s)
	if err != nil {
		return err
	}
	defer libc.Xfree(c.tls, p)
	return c.check(use(p))
}

// prepare compiles the first statement of a text, if it has one, and gives the rest.
func (c *connection) prepare(query string) (statement uintptr, rest string, err error) {
	err = c.withText(query, func(p uintptr) int32 {
		code := lib.Xsqlite3_prepare_v2(c.tls, c.db, p, -1, c.out, c.out+pointerBytes)
		if code == lib.SQLITE_OK {
			statement, rest = c.outPointer(0), libc.GoString(c.outPointer(1))
		}
		return code
	})
	return statement, rest, err
}

func (r *request) inSQLite(file string) error {
	c := &connection{tls: libc.NewTLS()}
	defer c.tls.Close()
	c.out = c.tls.Alloc(int(2 * pointerBytes))
	defer c.tls.Free(int(2 * pointerBytes))
	err := c.withText(file, func(p uintptr) int32 {
		code := lib.Xsqlite3_open_v2(c.tls, p, c.out, lib.SQLITE_OPEN_READONLY|lib.SQLITE_OPEN_FULLMUTEX, 0)
		c.db = c.outPointer(0)
		return code
	})
	defer lib.Xsqlite3_close_v2(c.tls, c.db)
	if err != nil {
		return err
	}
	lib.Xsqlite3_busy_timeout(c.tls, c.db, int32(maxLockWait.Milliseconds()))
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_ATTACHED, 0)
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LENGTH, maxResultBytes)
	if err := c.refuseDoubleQuotedText(); err != nil {
		return err
	}

	mark := &request{query: "PRAGMA application_id", maxRows: 1}
	if err := c.run(mark); err != nil {
		return err
	} else if mark.Rows[0]["application_id"] == int64(store.ApplicationID) {
		return errOwnStore
	} else if err := c.check(lib.Xsqlite3_set_authorizer(c.tls, c.db, callback(authorize), 0)); err != nil {
		return err
	}
	return c.run(r)
}

// refuseDoubleQuotedText makes a name in double quotes an error if no column has it.
// By default SQLite takes it for text, so a misspelt column gives wrong rows.
func (c *connection) refuseDoubleQuotedText() error {
	offWithNoReply := libc.NewVaList(int32(0), uintptr(0))
	defer libc.Xfree(c.tls, offWithNoReply)
	return c.check(lib.Xsqlite3_db_config(c.tls, c.db, lib.SQLITE_DBCONFIG_DQS_DML, offWithNoReply))
}

func (c *connection) run(r *request) error {
	statement, rest, err := c.prepare(r.query)
	if err != nil {
		return err
	}
	defer lib.Xsqlite3_finalize(c.tls, statement)
	second, _, err := c.prepare(rest)
	lib.Xsqlite3_finalize(c.tls, second)
	names := make([]string, lib.Xsqlite3_column_count(c.tls, statement))
	if err != nil || second != 0 || len(names) == 0 || lib.Xsqlite3_stmt_readonly(c.tls, statement) == 0 {
		return errNotSelect
	}
	for i := range names {
		names[i] = libc.GoString(lib.Xsqlite3_column_name(c.tls, statement, int32(i)))
	}
	for err = cmp.Or(r.setColumns(names), c.bind(statement, r.params)); err == nil && !r.Truncated; {
		if code := lib.Xsqlite3_step(c.tls, statement); code != lib.SQLITE_ROW {
			return c.check(code)
		}
		err = r.add(func(i int) any { return c.cell(statement, int32(i)) })
	}
	return err
}

// bind reads $2 as the second parameter. To SQLite it is a name, numbered as it comes.
func (c *connection) bind(statement uintptr, params []any) error {
	wanted := 0
	for slot := int32(1); slot <= lib.Xsqlite3_bind_parameter_count(c.tls, statement); slot++ {
		n, name := int(slot), libc.GoString(lib.Xsqlite3_bind_parameter_name(c.tls, statement, slot))
		if name != "" {
			if n, _ = strconv.Atoi(name[1:]); n < 1 {
				return fmt.Errorf("the parameter %s has no number; write $1, $2 and so on", name)
			}
		}
		wanted = max(wanted, n)
		if n <= len(params) {
			if err := c.bindOne(statement, slot, params[n-1]); err != nil {
				return err
			}
		}
	}
	if wanted != len(params) {
		return fmt.Errorf("the query takes %s, and params has %d", text.Count(wanted, "parameter"), len(params))
	}
	return nil
}

func (c *connection) bindOne(statement uintptr, slot int32, param any) error {
	switch v := param.(type) {
	case nil:
		return c.check(lib.Xsqlite3_bind_null(c.tls, statement, slot))
	case bool:
		return c.check(lib.Xsqlite3_bind_int(c.tls, statement, slot, libc.Bool32(v)))
	case int64:
		return c.check(lib.Xsqlite3_bind_int64(c.tls, statement, slot, v))
	case value.Decimal:
		f, _ := value.NearestFloat(v)
		if float(f) != param {
			return fmt.Errorf("SQLite can't hold every digit of %s; round it, or pass it as a string", text.Clip(string(v), 40))
		}
		return c.check(lib.Xsqlite3_bind_double(c.tls, statement, slot, f))
	case value.Big:
		return errors.New("SQLite can't hold an integer past 64 bits exactly; pass it as a string")
	}
	s := value.Text(param)
	return c.withText(s, func(p uintptr) int32 {
		return lib.Xsqlite3_bind_text(c.tls, statement, slot, p, int32(len(s)), transient)
	})
}

func (c *connection) cell(statement uintptr, i int32) any {
	bytesAt := func(p uintptr) []byte { return libc.GoBytes(p, int(lib.Xsqlite3_column_bytes(c.tls, statement, i))) }
	switch lib.Xsqlite3_column_type(c.tls, statement, i) {
	case lib.SQLITE_INTEGER:
		return lib.Xsqlite3_column_int64(c.tls, statement, i)
	case lib.SQLITE_FLOAT:
		return float(lib.Xsqlite3_column_double(c.tls, statement, i))
	case lib.SQLITE_TEXT:
		return textOrBinary(bytesAt(lib.Xsqlite3_column_text(c.tls, statement, i)))
	case lib.SQLITE_BLOB:
		return binary(bytesAt(lib.Xsqlite3_column_blob(c.tls, statement, i)))
	}
	return nil
}
