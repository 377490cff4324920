package endpoint

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"assay/internal/spec"
)

// TLSConfig reads and checks the files, each from where locate says it is. A nil t gives the defaults.
func TLSConfig(t *spec.TLS, locate func(string) string) (*spec.TLSConfig, error) {
	if t == nil {
		return nil, nil
	}
	config := &spec.TLSConfig{ServerName: t.ServerName, SkipVerify: t.SkipVerify}
	if t.CAFile != "" {
		var err error
		if config.Authorities, err = os.ReadFile(locate(t.CAFile)); err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(config.Authorities) {
			return nil, fmt.Errorf("caFile: %s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" {
		if err := readPair(config, locate(t.CertFile), locate(cmp.Or(t.KeyFile, t.CertFile))); err != nil {
			return nil, fmt.Errorf("certFile and keyFile must be a PEM certificate and its unencrypted key: %w", err)
		}
	}
	return config, nil
}

func readPair(into *spec.TLSConfig, certFile, keyFile string) (err error) {
	if into.Certificate, err = os.ReadFile(certFile); err != nil {
		return err
	}
	if into.Key, err = os.ReadFile(keyFile); err != nil {
		return err
	}
	_, err = into.Build()
	return err
}

// Untrusted reports whether err says that the server's certificate failed our check.
func Untrusted(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}
