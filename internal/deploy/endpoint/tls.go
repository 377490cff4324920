package endpoint

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// TLS says how a server's certificate is checked, and which one we show. The files are PEM.
type TLS struct {
	CAFile     string `json:"caFile"`
	CertFile   string `json:"certFile"`
	KeyFile    string `json:"keyFile"`
	ServerName string `json:"serverName"`
	SkipVerify bool   `json:"skipVerify"`
}

// Config reads the files, each from where locate says it is. A nil TLS gives the defaults.
func (t *TLS) Config(locate func(string) string) (*tls.Config, error) {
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
