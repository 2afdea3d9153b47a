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
	sessionTopic = "sessions"
	linkTopic    = "links"
)

// credential is a session or a link.
type credential struct {
	Person core.Person `json:"person"`
	// Token, unless zero, is the hash of the token without which the credential is void.
	Token   value.Digest `json:"token,omitzero"`
	Expires time.Time    `json:"expires"`
}

// SignIn trades a token for a session, so that a browser need not keep the token.
func (k Keeper) SignIn(ctx context.Context, token string) (session string, err error) {
	person, err := k.Bearer(ctx, token)
	if err != nil {
		return "", err
	}
	return k.issue(ctx, sessionTopic, credential{person, hash(token), k.now().Add(SessionLife)})
}

// Link gives a code that signs one browser in, once, with no token.
func (k Keeper) Link(ctx context.Context, name string, roles ...string) (code string, err error) {
	return k.issue(ctx, linkTopic, credential{Person: core.Person{ID: name, Roles: roles, Via: core.ByLink}, Expires: k.now().Add(LinkLife)})
}

// Redeem trades a link's code for a session, or fails with [ErrUnknown].
func (k Keeper) Redeem(ctx context.Context, code string) (session string, err error) {
	// Reading first keeps a stranger's guesses from costing a commit each.
	p, err := k.current(ctx, linkTopic, code)
	if err == nil {
		_, err = k.remove(ctx, linkTopic, hash(code).String())
	}
	if err != nil {
		return "", err
	}
	p.Expires = k.now().Add(SessionLife)
	return k.issue(ctx, sessionTopic, p)
}

// Session gives who is signed in, or fails with [ErrUnknown].
func (k Keeper) Session(ctx context.Context, session string) (core.Person, error) {
	p, err := k.current(ctx, sessionTopic, session)
	if err != nil || p.Token == (value.Digest{}) {
		return p.Person, err
	}
	return k.holder(ctx, p.Person.ID, p.Token)
}

// SignOut ends a session, if there is one.
func (k Keeper) SignOut(ctx context.Context, session string) error {
	_, err := k.current(ctx, sessionTopic, session)
	if err == nil {
		_, err = k.remove(ctx, sessionTopic, hash(session).String())
	}
	if errors.Is(err, ErrUnknown) {
		return nil
	}
	return err
}

func (k Keeper) current(ctx context.Context, topic, secret string) (p credential, err error) {
	if err := k.read(ctx, topic, hash(secret).String(), &p); err != nil {
		return credential{}, err
	} else if !k.now().Before(p.Expires) {
		return credential{}, ErrUnknown
	}
	return p, nil
}

// sweepSample is how many stored credentials are checked for expiry each time that one is
// issued. Keys are random, so this keeps the expired ones a small share of all.
const sweepSample = 32

func (k Keeper) issue(ctx context.Context, topic string, p credential) (string, error) {
	secret := random()
	key, note := hash(secret).String(), value.Canonical(p)
	neighbours, err := k.Store.Notes(ctx, topic, key, sweepSample)
	if err != nil {
		return "", err
	}
	for _, n := range neighbours {
		var old credential
		if value.Unmarshal(n.Value, &old) == nil && k.now().After(old.Expires) {
			_, _ = k.remove(ctx, topic, n.Key) // An expired note that stays in the store is still void.
		}
	}
	return secret, k.Store.ChangeNote(ctx, topic, key, func([]byte) []byte { return note })
}
