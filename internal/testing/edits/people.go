package edits

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/testing/must"
)

// signer is the holder of a key, who has no role unless a machine gives one.
type signer struct {
	name, public string
	private      []byte
}

var signers = []signer{newSigner("kim"), newSigner("lee")}

func newSigner(name string) signer {
	key := ed25519.NewKeyFromSeed([]byte(strings.Repeat(name, ed25519.SeedSize)[:ed25519.SeedSize]))
	public := ssh.MarshalAuthorizedKey(must.Value(ssh.NewPublicKey(key.Public())))
	return signer{name, strings.TrimSpace(string(public)), pem.EncodeToMemory(must.Value(ssh.MarshalPrivateKey(key, "")))}
}

var staff = []core.Person{
	{ID: "ann", Roles: []string{"finance"}, Via: core.Asserted},
	{ID: "bob", Roles: []string{"finance", "legal"}, Via: core.Asserted},
	{ID: "cy", Via: core.Asserted},
}

// votes gives the approvals of all who are willing to approve a call, whatever is asked of them.
func (w *World) votes(request core.Waiter) (inputs []core.Input) {
	willing := func(name string) bool { return w.draw(3, "vote", name, request.Tool, request.Args) > 0 }
	for _, person := range staff {
		if willing(person.ID) && !request.Signed {
			inputs = append(inputs, core.Input{Kind: core.InputApprove, ID: request.ID, By: &person})
		}
	}
	for _, s := range signers {
		if by := (&core.Person{ID: s.name, Via: core.Asserted}); willing(s.name) && request.Signed {
			inputs = append(inputs, core.Input{Kind: core.InputApprove, ID: request.ID, By: by, Signature: must.Value(approver.Sign(request.Digest, s.private))})
		} else if willing(s.name) {
			inputs = append(inputs, core.Input{Kind: core.InputApprove, ID: request.ID, By: by})
		}
	}
	return inputs
}
