package signers

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func key(t testing.TB, seed byte) (ssh.Signer, string) {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, 32)))
	must(t, err)
	return signer, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

// Where ssh-keygen is installed, each expected answer is held against it too.
func TestAllows(t *testing.T) {
	author, authorKey := key(t, 1)
	ca, caKey := key(t, 2)
	certified := func(until uint64) ssh.Signer {
		cert := &ssh.Certificate{Key: author.PublicKey(), CertType: ssh.UserCert, ValidPrincipals: []string{"author@x"}, ValidBefore: until}
		must(t, cert.SignCert(rand.Reader, ca))
		signer, err := ssh.NewCertSigner(cert, author)
		must(t, err)
		return signer
	}
	for _, c := range []struct {
		file   string
		signer ssh.Signer
		want   bool
	}{
		{"# team\n\nother@x " + caKey + "\r\nauthor@x\t" + authorKey + " a comment", author, true},
		{`"author@x,author@y" ` + authorKey, author, true},
		{"author@x " + caKey, author, false},
		{`author@x namespaces="git" ` + authorKey, author, false},
		{`author@x NAMESPACES="git,as?a*" ` + authorKey, author, true},
		{`author@x namespaces="*,!assay" ` + authorKey, author, false},
		{`author@x valid-before="20010101" ` + authorKey, author, false},
		{`author@x valid-after="209901011200Z" ` + authorKey, author, false},
		{`author@x valid-after="20010101",valid-before="20990101120000" ` + authorKey, author, true},
		{"author@x cert-authority " + authorKey, author, false},
		{"*@x cert-authority " + caKey, certified(ssh.CertTimeInfinity), true},
		{"*@y cert-authority " + caKey, certified(ssh.CertTimeInfinity), false},
		{"*@x cert-authority " + caKey, certified(1000), false},
		{"*@x " + caKey, certified(ssh.CertTimeInfinity), false},
	} {
		list, err := Read(strings.NewReader(c.file))
		must(t, err)
		if _, err := list.Allows(c.signer.PublicKey(), "assay", time.Now()); (err == nil) != c.want {
			t.Errorf("%q: %v, want allowed = %v", c.file, err, c.want)
		}
		if _, err := exec.LookPath("ssh-keygen"); err != nil {
			continue
		}
		signature, err := sshsig.Sign(strings.NewReader(""), c.signer, sshsig.HashSHA512, "assay")
		must(t, err)
		verify := exec.CommandContext(t.Context(), "ssh-keygen", "-Y", "verify", "-f", "list", "-I", "author@x", "-n", "assay", "-s", "sig")
		verify.Dir = t.TempDir()
		must(t, os.WriteFile(filepath.Join(verify.Dir, "list"), []byte(c.file+"\n"), 0o644))
		must(t, os.WriteFile(filepath.Join(verify.Dir, "sig"), sshsig.Armor(signature), 0o644))
		if out, err := verify.CombinedOutput(); (err == nil) != c.want {
			t.Errorf("%q: ssh-keygen disagrees: %s", c.file, out)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	_, public := key(t, 1)
	for file, want := range map[string]string{
		"# nobody\n":                             "no signer",
		"\n" + public:                            "line 2: want a name",
		"author@x no-touch " + public:            "unknown option",
		`author@x valid-before="soon" ` + public: "not a time",
	} {
		if _, err := Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", file, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	_, public := key(f, 1)
	stranger, _ := key(f, 2)
	f.Add("\ufeffauthor@x namespaces=\"a*\",valid-after=\"20200101Z\" " + public)
	f.Fuzz(func(t *testing.T, file string) {
		list, _ := Read(strings.NewReader(file))
		if _, err := list.Allows(stranger.PublicKey(), "assay", time.Now()); err == nil {
			t.Error("a stranger is allowed")
		}
	})
}
