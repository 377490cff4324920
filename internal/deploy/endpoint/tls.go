package endpoint

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"assay/internal/spec"
)

// TLSConfig reads the files, each from where locate says it is. A nil t gives the defaults.
func TLSConfig(t *spec.TLS, locate func(string) string) (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	config := &tls.Config{ServerName: t.ServerName, InsecureSkipVerify: t.SkipVerify}
	if t.CAFile != "" {
		authorities, err := os.ReadFile(locate(t.CAFile))
		if err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("caFile: %s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" {
		keyFile := t.KeyFile
		if keyFile == "" {
			keyFile = t.CertFile
		}
		pair, err := tls.LoadX509KeyPair(locate(t.CertFile), locate(keyFile))
		if err != nil {
			return nil, fmt.Errorf("certFile and keyFile must be a PEM certificate and its unencrypted key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Untrusted reports whether err says that the server's certificate failed our check.
func Untrusted(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}
