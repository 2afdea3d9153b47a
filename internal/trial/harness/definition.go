package harness

import (
	"crypto/ed25519"
	"encoding/pem"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/machine"
)

type node = document.Node

// Edited gives a definition in which change has been made to the machine and to
// each of its descendants.
func Edited(m *machine.Machine, change func(*node) *node) []byte {
	root := document.JSON(m.Definition, &document.Report{})
	return change(EachUnder(root, machine.ChildrenKey, func(_ string, child *node) *node { return change(child) })).JSON()
}

// EachUnder changes every entry of the map under key, if there is one.
func EachUnder(n *node, key string, change func(name string, entry *node) *node) *node {
	if n.Get(key) == nil {
		return n
	}
	fields := slices.Clone(n.Get(key).Fields)
	for i, f := range fields {
		fields[i].Value = change(f.Key, f.Value)
	}
	return n.With(key, &node{Kind: document.Map, Fields: fields})
}

// WithOwnKeys pins new keys in place of the approvers', so that a trial can sign. It gives
// the private keys by approver.
func WithOwnKeys(m *machine.Machine) (_ *machine.Machine, private map[string][]byte, err error) {
	private = map[string][]byte{}
	public := map[string]string{}
	for _, member := range m.Family() {
		for _, a := range member.Approvers {
			public[a.Name], private[a.Name], err = NewKey()
			if err != nil {
				return nil, nil, err
			}
		}
	}
	if len(private) == 0 {
		return m, nil, nil
	}
	m, err = machine.Pinned(Edited(m, func(n *node) *node {
		return EachUnder(n, "approvers", func(name string, entry *node) *node {
			return entry.With("key", &node{Scalar: public[name]})
		})
	}))
	return m, private, err
}

// NewKey makes an SSH key that nobody else has.
func NewKey() (public string, private []byte, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return "", nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return "", nil, err
	}
	return string(ssh.MarshalAuthorizedKey(signer.PublicKey())), pem.EncodeToMemory(block), nil
}
