package signers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// Namespace keeps a signature made for another purpose from passing as a run's.
const Namespace = "assay"

// ErrChanged means that a signature is of other files than those given.
var ErrChanged = errors.New("the signature does not hold")

// Sign makes an OpenSSH signature of files, whose SHA-256 it is given by name.
func Sign(signer ssh.Signer, sums map[string]string) (armored []byte, err error) {
	signature, err := sshsig.Sign(statement(sums), signer, sshsig.HashSHA512, Namespace)
	if err != nil {
		return nil, err
	}
	return sshsig.Armor(signature), nil
}

// Verify returns the key with which Sign made a signature of these files.
func Verify(armored []byte, sums map[string]string) (ssh.PublicKey, error) {
	signature, err := sshsig.Unarmor(armored)
	if err != nil {
		return nil, err
	}
	if sshsig.Verify(statement(sums), signature, signature.PublicKey, signature.HashAlgorithm, Namespace) != nil {
		return nil, ErrChanged
	}
	return signature.PublicKey, nil
}

// statement is what gets signed: sha256sum's lines for the files, in name order.
func statement(sums map[string]string) io.Reader {
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		fmt.Fprintf(&text, "%s  %s\n", sums[name], name)
	}
	return &text
}
