// Package approver signs and checks approvals, in the format of `ssh-keygen -Y sign`.
// What is signed is a request's digest in hex, and a line feed.
package approver

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/internal/data/value"
)

// Namespace keeps a signature made for any other purpose from counting.
const Namespace = "pawl-approval"

// Key gives a public key in one form, without its comment.
func Key(line string) (string, error) {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(line))
	if _, certificate := key.(*ssh.Certificate); err != nil || certificate || len(options) > 0 || len(bytes.TrimSpace(rest)) > 0 {
		return "", errors.New("expected one OpenSSH public key: the line in a .pub file")
	}
	return keyText(key), nil
}

func keyText(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func message(request value.Digest) *strings.Reader { return strings.NewReader(request.String() + "\n") }

// Signer gives the key that signed a request, in the form of [Key].
func Signer(request value.Digest, signature string) (string, error) {
	sig, err := sshsig.Unarmor([]byte(signature))
	if err != nil {
		return "", errors.New("it is not an SSH signature")
	}
	if !signs(sig, message(request)) {
		return "", errors.New("it is not a signature of this request")
	}
	return keyText(sig.PublicKey), nil
}

func signs(sig *sshsig.Signature, text io.Reader) bool {
	return sig.Namespace == Namespace && sshsig.Verify(text, sig, sig.PublicKey, sig.HashAlgorithm, Namespace) == nil
}

// NamedKey gives the key that a signature says it is by, in the form of [Key], or "" if it is
// no signature. It checks nothing, so it can only be a ground for refusing one.
func NamedKey(signature string) string {
	sig, err := sshsig.Unarmor([]byte(signature))
	if err != nil {
		return ""
	}
	return keyText(sig.PublicKey)
}

// Advice says how to sign a request, after any common mistake that the given signature shows.
// It is empty if that is a signature of the request already.
func Advice(request value.Digest, signature string) string {
	how := "sign with `" + command(request) + "`"
	sig, err := sshsig.Unarmor([]byte(signature))
	switch {
	case err != nil:
	case signs(sig, message(request)):
		return ""
	case sig.Namespace != Namespace:
		return "it was made with another -n, so " + how
	case signs(sig, strings.NewReader(request.String())):
		return "it lacks the line feed after the digest, so " + how
	}
	return how
}

func command(request value.Digest) string {
	return fmt.Sprintf("echo %s | ssh-keygen -Y sign -n %s -f KEY", request, Namespace)
}

// Sign signs a request with the contents of a private key's file.
func Sign(request value.Digest, privateKey []byte) (string, error) {
	signer, err := ssh.ParsePrivateKey(privateKey)
	if err != nil {
		if _, notPublic := Key(string(privateKey)); notPublic == nil {
			err = errors.New("it is the public key, and signing takes the private one")
		}
		return "", fmt.Errorf("the key can't be used here (%w); sign with `%s > FILE`, and give --signature FILE", err, command(request))
	}
	sig, err := sshsig.Sign(message(request), signer, sshsig.HashSHA512, Namespace)
	if err != nil {
		return "", err
	}
	return string(sshsig.Armor(sig)), nil
}
