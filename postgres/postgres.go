// Package postgres lets a program keep its runs in PostgreSQL. Import it for its
// effect, and give a postgres:// URL as the store:
//
//	import _ "github.com/pawl/pawl/postgres"
package postgres

import "github.com/pawl/pawl/internal/backend/store/postgres"

func init() { postgres.Register() }
