package lab

import (
	"crypto/ed25519"
	"encoding/pem"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/machine"
)

type node = document.Node

// edited gives a definition in which change has been made to the machine and to
// each of its descendants.
func edited(m *machine.Machine, change func(*node) *node) []byte {
	root := document.JSON(m.Definition, &document.Report{})
	return change(eachUnder(root, machine.ChildrenKey, func(_ string, child *node) *node { return change(child) })).JSON()
}

// eachUnder changes every entry of the map under key, if there is one.
func eachUnder(n *node, key string, change func(name string, entry *node) *node) *node {
	if n.Get(key) == nil {
		return n
	}
	fields := slices.Clone(n.Get(key).Fields)
	for i, f := range fields {
		fields[i].Value = change(f.Key, f.Value)
	}
	return n.With(key, &node{Kind: document.Map, Fields: fields})
}

// withOwnKeys pins keys of the lab's own in place of the approvers', so that it can sign.
func (l *lab) withOwnKeys(m *machine.Machine) (*machine.Machine, error) {
	l.keys = map[string][]byte{}
	public := map[string]string{}
	for _, member := range m.Family() {
		for _, a := range member.Approvers {
			var err error
			public[a.Name], l.keys[a.Name], err = newKey()
			if err != nil {
				return nil, err
			}
		}
	}
	return machine.Pinned(edited(m, func(n *node) *node {
		return eachUnder(n, "approvers", func(name string, entry *node) *node {
			return entry.With("key", &node{Scalar: public[name]})
		})
	}))
}

func newKey() (public string, private []byte, err error) {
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
