package token_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/testing/must"
)

func keeper(t *testing.T) (token.Keeper, *time.Time) {
	s := must.Value(store.Open(t.Context(), filepath.Join(t.TempDir(), "pawl.db")))
	t.Cleanup(func() { s.Close() })
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	return token.Keeper{Store: s, Now: func() time.Time { return now }}, &now
}

func TestOnlyTheExactTokenIsKnown(t *testing.T) {
	k, _ := keeper(t)
	ctx := t.Context()
	ann, bob := must.Value(k.Create(ctx, "Ann", []string{"viewer", "finance"})), must.Value(k.Create(ctx, "bob", []string{"admin"}))
	if p := must.Value(k.Bearer(ctx, ann)); p.ID != "Ann" || !slices.Equal(p.Roles, []string{"finance", "viewer"}) {
		t.Errorf("the holder is %+v", p)
	}
	bobsName, annsSecret := bob[:strings.LastIndex(bob, "_")], ann[strings.LastIndex(ann, "_"):]
	for _, wrong := range []string{"", "pawl_", "pawl__", ann[:len(ann)-1], ann + "A", strings.ToLower(ann), ann[5:], bobsName + annsSecret, "pawl_\x00_\xff"} {
		if p, err := k.Bearer(ctx, wrong); !errors.Is(err, token.ErrUnknown) {
			t.Errorf("%q gives %+v, %v", wrong, p, err)
		}
	}
	if _, err := k.Create(ctx, "ANN", []string{"admin"}); !errors.Is(err, token.ErrExists) || len(must.Value(k.List(ctx))) != 2 {
		t.Errorf("a second token for one name: %v", err)
	}
	secrets := []string{annsSecret[1:], must.Value(k.SignIn(ctx, ann)), must.Value(k.Link(ctx, "admin", "admin"))}
	for _, topic := range []string{"tokens", "sessions", "links"} {
		notes := must.Value(k.Store.Notes(ctx, topic, "", 0))
		for _, secret := range secrets {
			if n := notes[0]; bytes.Contains(append(n.Value, n.Key...), []byte(secret)) {
				t.Errorf("the topic %s holds a secret", topic)
			}
		}
	}
}

func TestASessionEndsWithItsTokenItsTimeOrASignOut(t *testing.T) {
	for name, end := range map[string]func(t *testing.T, k token.Keeper, now *time.Time, session string) error{
		"time": func(_ *testing.T, _ token.Keeper, now *time.Time, _ string) error {
			*now = now.Add(token.SessionLife)
			return nil
		},
		"sign-out": func(t *testing.T, k token.Keeper, _ *time.Time, session string) error {
			return k.SignOut(t.Context(), session)
		},
		"a new token of the same name": func(t *testing.T, k token.Keeper, _ *time.Time, _ string) error {
			err := k.Revoke(t.Context(), "ANN")
			must.Value(k.Create(t.Context(), "ann", []string{"admin"}))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			k, now := keeper(t)
			session := must.Value(k.SignIn(t.Context(), must.Value(k.Create(t.Context(), "ann", []string{"viewer"}))))
			if p := must.Value(k.Session(t.Context(), session)); p.ID != "ann" {
				t.Errorf("signed in as %+v", p)
			} else if err := end(t, k, now, session); err != nil {
				t.Fatal(err)
			} else if p, err := k.Session(t.Context(), session); !errors.Is(err, token.ErrUnknown) {
				t.Errorf("it still gives %+v, %v", p, err)
			}
		})
	}
}

func TestALinkWorksOnceAndNotForLong(t *testing.T) {
	k, now := keeper(t)
	code, late := must.Value(k.Link(t.Context(), "admin", "admin")), must.Value(k.Link(t.Context(), "admin", "admin"))
	if _, err := k.Session(t.Context(), code); !errors.Is(err, token.ErrUnknown) {
		t.Errorf("a link's code serves as a session: %v", err)
	}
	var racing sync.WaitGroup
	var won atomic.Int64
	for range 8 {
		racing.Go(func() {
			if session, err := k.Redeem(t.Context(), code); err == nil && must.Value(k.Session(t.Context(), session)).ID == "admin" {
				won.Add(1)
			}
		})
	}
	racing.Wait()
	*now = now.Add(token.LinkLife)
	if _, err := k.Redeem(t.Context(), late); won.Load() != 1 || !errors.Is(err, token.ErrUnknown) {
		t.Errorf("%d browsers got in, and a late one got %v", won.Load(), err)
	}
}
