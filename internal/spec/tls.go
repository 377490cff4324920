package spec

import (
	"crypto/tls"
	"crypto/x509"
)

// TLS says how a server's certificate is checked, and which one we show. The files are PEM.
type TLS struct {
	CAFile     string `json:"caFile"`
	CertFile   string `json:"certFile"`
	KeyFile    string `json:"keyFile"`
	ServerName string `json:"serverName"`
	SkipVerify bool   `json:"skipVerify"`
}

// TLSConfig is a TLS with the content of its files, so that it means the same on another host.
type TLSConfig struct {
	Authorities, Certificate, Key []byte // each nil if there is none
	ServerName                    string
	SkipVerify                    bool
}

// Build fails if the certificate and the key are no pair. A nil t gives nil, which stands for the defaults.
func (t *TLSConfig) Build() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	config := &tls.Config{ServerName: t.ServerName, InsecureSkipVerify: t.SkipVerify}
	if t.Authorities != nil {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(t.Authorities)
	}
	if t.Certificate != nil {
		pair, err := tls.X509KeyPair(t.Certificate, t.Key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
