package token

import (
	"context"
	"errors"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
)

// How long a browser stays signed in, and how long a link waits to be opened.
const (
	SessionLife = 12 * time.Hour
	LinkLife    = time.Hour
)

const (
	sessionShelf = "sessions"
	linkShelf    = "links"
)

// pass is a session or a link.
type pass struct {
	Person core.Person `json:"person"`
	// Token, unless zero, is the hash of the token without which the pass is void.
	Token   value.Digest `json:"token,omitzero"`
	Expires time.Time    `json:"expires"`
}

// SignIn trades a token for a session, so that a browser need not keep the token.
func (k Keeper) SignIn(ctx context.Context, token string) (session string, err error) {
	person, err := k.Bearer(ctx, token)
	if err != nil {
		return "", err
	}
	return k.issue(ctx, sessionShelf, pass{person, hash(token), k.now().Add(SessionLife)})
}

// Link gives a code that signs one browser in, once, with no token.
func (k Keeper) Link(ctx context.Context, name string, roles ...string) (code string, err error) {
	return k.issue(ctx, linkShelf, pass{Person: core.Person{ID: name, Roles: roles, Via: core.ByLink}, Expires: k.now().Add(LinkLife)})
}

// Redeem trades a link's code for a session, or fails with [ErrUnknown].
func (k Keeper) Redeem(ctx context.Context, code string) (session string, err error) {
	// Reading first keeps a stranger's guesses from costing a commit each.
	p, err := k.current(ctx, linkShelf, code)
	if err == nil {
		_, err = k.take(ctx, linkShelf, hash(code).String())
	}
	if err != nil {
		return "", err
	}
	p.Expires = k.now().Add(SessionLife)
	return k.issue(ctx, sessionShelf, p)
}

// Session gives who is signed in, or fails with [ErrUnknown].
func (k Keeper) Session(ctx context.Context, session string) (core.Person, error) {
	p, err := k.current(ctx, sessionShelf, session)
	if err != nil || p.Token == (value.Digest{}) {
		return p.Person, err
	}
	return k.holder(ctx, p.Person.ID, p.Token)
}

// SignOut ends a session, if there is one.
func (k Keeper) SignOut(ctx context.Context, session string) error {
	_, err := k.current(ctx, sessionShelf, session)
	if err == nil {
		_, err = k.take(ctx, sessionShelf, hash(session).String())
	}
	if errors.Is(err, ErrUnknown) {
		return nil
	}
	return err
}

func (k Keeper) current(ctx context.Context, shelf, secret string) (p pass, err error) {
	if err := k.read(ctx, shelf, hash(secret).String(), &p); err != nil {
		return pass{}, err
	} else if !k.now().Before(p.Expires) {
		return pass{}, ErrUnknown
	}
	return p, nil
}

// sweepSample is how many passes each new one has looked at for expiry. Keys are
// random, so this keeps the expired a small share of all.
const sweepSample = 32

func (k Keeper) issue(ctx context.Context, shelf string, p pass) (string, error) {
	secret := random()
	key, note := hash(secret).String(), value.Canonical(p)
	neighbours, err := k.Store.Notes(ctx, shelf, key, sweepSample)
	if err != nil {
		return "", err
	}
	for _, n := range neighbours {
		var old pass
		if value.Unmarshal(n.Value, &old) == nil && k.now().After(old.Expires) {
			_, _ = k.take(ctx, shelf, n.Key) // An expired note that stays in the store is still void.
		}
	}
	return secret, k.Store.ChangeNote(ctx, shelf, key, func([]byte) []byte { return note })
}
