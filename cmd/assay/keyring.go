package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/term"

	"assay/internal/lib/interrupt"
)

const maxKeyBytes = 1 << 20

// keyring finds the signer for a key file. An agent's signer works until close.
type keyring struct {
	cmd   *cobra.Command
	agent net.Conn
}

func (k *keyring) close() {
	if k.agent != nil {
		_ = k.agent.Close()
	}
}

func readKey(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxKeyBytes))
}

func (k *keyring) signer(path string) (ssh.Signer, error) {
	text, err := readKey(path)
	if err != nil {
		return nil, err
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		if signer := k.fromAgent(public); signer != nil {
			return signer, nil
		}
		return nil, fmt.Errorf("%s is a public key that no ssh-agent holds; name the private key, or ssh-add it", path)
	}
	signer, err := ssh.ParsePrivateKey(text)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if err == nil {
		return signer, nil
	} else if !isLocked {
		return nil, fmt.Errorf("%s is not an ed25519, ecdsa or rsa key (%w); for a hardware key, ssh-add it and name its .pub file", path, err)
	}
	if signer := k.fromAgent(locked.PublicKey); signer != nil {
		return signer, nil
	}
	passphrase, err := k.askPassphrase(path)
	if err != nil {
		return nil, err
	}
	if signer, err = ssh.ParsePrivateKeyWithPassphrase(text, passphrase); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return signer, nil
}

func (k *keyring) fromAgent(public ssh.PublicKey) ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if public == nil || socket == "" {
		return nil
	}
	conn, err := (&net.Dialer{}).DialContext(k.cmd.Context(), "unix", socket)
	if err != nil {
		return nil
	}
	k.agent = conn
	signers, _ := agent.NewClient(conn).Signers()
	for _, signer := range signers {
		if bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			return signer
		}
	}
	return nil
}

func (k *keyring) askPassphrase(path string) ([]byte, error) {
	stdin := int(os.Stdin.Fd())
	state, err := term.GetState(stdin)
	if err != nil {
		return nil, fmt.Errorf("%s needs its passphrase, and there is no terminal to ask on; ssh-add it first", path)
	}
	defer interrupt.Hold()()
	fmt.Fprintf(k.cmd.ErrOrStderr(), "Passphrase for %s: ", path)
	defer fmt.Fprintln(k.cmd.ErrOrStderr())
	var passphrase []byte
	done := make(chan error, 1)
	go func() {
		var err error
		passphrase, err = term.ReadPassword(stdin)
		done <- err
	}()
	select {
	case err := <-done:
		return passphrase, err
	case <-k.cmd.Context().Done():
		// The read goes on, and would leave the terminal with no echo.
		_ = term.Restore(stdin, state)
		return nil, k.cmd.Context().Err()
	}
}
