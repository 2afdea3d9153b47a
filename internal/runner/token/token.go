// Package token says who a server's callers are. A store keeps only the hashes of
// tokens, sessions and links, so to read it is not to gain any of them.
package token

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base32"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// The roles that a server knows. Any other serves a rule's `approval.role`.
const (
	Viewer   = "viewer"
	Agent    = "agent"
	Starter  = "starter"
	Approver = "approver"
	Admin    = "admin"
)

// Roles lists them.
var Roles = []string{Viewer, Agent, Starter, Approver, Admin}

// What is refused. Test for them with [errors.Is].
var (
	ErrUnknown = errors.New("it is not known, has expired or has been revoked")
	ErrExists  = errors.New("a token has that name; revoke it first")
)

const (
	tokenTopic = "tokens"
	prefix     = "pawl_"
	maxRoles   = 32
)

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}$`)
	// A token carries its name, by which it is looked up, as letters and digits.
	nameEncoding = base32.StdEncoding.WithPadding(base32.NoPadding)
)

// Token describes a token, without its secret.
type Token struct {
	Name    string    `json:"name"`
	Roles   []string  `json:"roles"`
	Created time.Time `json:"created"`
}

type stored struct {
	Token
	Hash value.Digest `json:"hash"`
}

// Keeper makes and checks tokens. It caches nothing, so a revocation holds at once
// in every process.
type Keeper struct {
	Store journal.Store
	// Now, unless nil, replaces the clock.
	Now func() time.Time

	// lent are the holders of tokens that no store has, by hash.
	lent map[value.Digest]core.Person
}

// Lend makes a token that only this keeper takes, and that ends with it. It is to be
// called before the keeper is shared.
func (k *Keeper) Lend(name string, roles []string) (string, error) {
	if err := Check(name, roles); err != nil {
		return "", err
	} else if k.lent == nil {
		k.lent = map[value.Digest]core.Person{}
	}
	secret := prefix + random()
	k.lent[hash(secret)] = core.Person{ID: name, Roles: roles, Via: core.ByToken, TokenID: LentID}
	return secret, nil
}

// Create makes a token, and gives the only copy of it. Names that differ only in
// case are the same, as they are when approvals are counted.
func (k Keeper) Create(ctx context.Context, name string, roles []string) (string, error) {
	if err := Check(name, roles); err != nil {
		return "", err
	}
	key := strings.ToLower(name)
	secret := prefix + nameEncoding.EncodeToString([]byte(key)) + "_" + random()
	note := value.Canonical(stored{Token{name, slices.Compact(slices.Sorted(slices.Values(roles))), k.now().UTC().Truncate(time.Second)}, hash(secret)})
	var taken bool
	err := k.Store.ChangeNote(ctx, tokenTopic, key, func(old []byte) []byte {
		taken = old != nil
		if taken {
			return old
		}
		return note
	})
	if err == nil && taken {
		err = fmt.Errorf("%s: %w", name, ErrExists)
	}
	if err != nil {
		return "", err
	}
	return secret, nil
}

// Check says why no token could have this name and these roles.
func Check(name string, roles []string) error {
	switch {
	case !validName.MatchString(name):
		return &core.BadInput{Err: errors.New("a token's name is up to 64 letters, digits and . _ @ + -, and starts with a letter or digit")}
	case len(roles) == 0 || len(roles) > maxRoles || slices.Contains(roles, "") || !utf8.ValidString(strings.Join(roles, " ")):
		return &core.BadInput{Err: fmt.Errorf("a token has from 1 to %d roles, such as %s", maxRoles, strings.Join(Roles, ", "))}
	}
	return nil
}

// List gives every token, by name.
func (k Keeper) List(ctx context.Context) ([]Token, error) {
	notes, err := k.Store.Notes(ctx, tokenTopic, "", 0)
	tokens := make([]Token, len(notes))
	for i, note := range notes {
		err = cmp.Or(err, value.Unmarshal(note.Value, &tokens[i]))
	}
	return tokens, err
}

// Revoke ends a token and its sessions, or fails with [ErrUnknown].
func (k Keeper) Revoke(ctx context.Context, name string) error {
	_, err := k.remove(ctx, tokenTopic, strings.ToLower(name))
	return err
}

// Bearer gives the holder of a token, or fails with [ErrUnknown].
func (k Keeper) Bearer(ctx context.Context, secret string) (core.Person, error) {
	if who, ok := k.lent[hash(secret)]; ok {
		return who, nil
	}
	encoded, _, _ := strings.Cut(strings.TrimPrefix(secret, prefix), "_")
	name, err := nameEncoding.DecodeString(encoded)
	if err != nil || !validName.Match(name) {
		return core.Person{}, ErrUnknown
	}
	return k.holder(ctx, string(name), hash(secret))
}

func (k Keeper) holder(ctx context.Context, name string, sum value.Digest) (core.Person, error) {
	var t stored
	if err := k.read(ctx, tokenTopic, strings.ToLower(name), &t); err != nil {
		return core.Person{}, err
	} else if subtle.ConstantTimeCompare(t.Hash[:], sum[:]) != 1 {
		return core.Person{}, ErrUnknown
	}
	return core.Person{ID: t.Name, Roles: t.Roles, Via: core.ByToken, TokenID: t.id()}, nil
}

// LentID is the id of a token that no store has, and so none can revoke.
const LentID = "lent"

// id tells a token from an earlier one of the same name.
func (t stored) id() string { return value.Sum("pawl/token-id/1", t.Hash[:]).String()[:12] }

// Revoked reports whether the token by which a person was known has been revoked. Records
// from before tokens had ids go by the name alone.
func Revoked(ctx context.Context, store journal.Store, p core.Person) (bool, error) {
	if p.TokenID == LentID {
		return false, nil
	}
	var t stored
	err := Keeper{Store: store}.read(ctx, tokenTopic, strings.ToLower(p.ID), &t)
	if errors.Is(err, ErrUnknown) {
		return true, nil
	}
	return err == nil && p.TokenID != "" && p.TokenID != t.id(), err
}

func (k Keeper) read(ctx context.Context, topic, key string, into any) error {
	note, err := journal.ReadNote(ctx, k.Store, topic, key)
	if err != nil || note == nil {
		return cmp.Or(err, ErrUnknown)
	}
	return value.Unmarshal(note, into)
}

// remove removes a note. Of several callers, one gets it.
func (k Keeper) remove(ctx context.Context, topic, key string) (note []byte, err error) {
	err = k.Store.ChangeNote(ctx, topic, key, func(old []byte) []byte {
		note = old
		return nil
	})
	if err != nil || note == nil {
		return nil, cmp.Or(err, ErrUnknown)
	}
	return note, nil
}

func (k Keeper) now() time.Time {
	if k.Now != nil {
		return k.Now()
	}
	return time.Now()
}

// random has 260 bits, so a plain hash of it needs no stretching.
func random() string { return rand.Text() + rand.Text() }

func hash(secret string) value.Digest { return value.Sum("pawl/token/1", []byte(secret)) }
