package runner

import (
	"crypto/ed25519"
	"sync"

	"github.com/pawl/pawl/internal/core"
)

var scratchKey = sync.OnceValues(func() (ed25519.PrivateKey, error) {
	_, key, err := ed25519.GenerateKey(nil)
	return key, err
})

func (r *Runner) signingKey() (ed25519.PrivateKey, error) {
	if r.Key == nil {
		return scratchKey()
	}
	key, err := r.Key()
	if err != nil {
		return nil, &core.BadInput{Err: err}
	}
	return key, nil
}
