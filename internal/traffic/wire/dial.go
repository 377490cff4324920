package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

// dialer opens connections to one server, directly or through a proxy.
type dialer struct {
	target, proxy       *url.URL
	targetTLS, proxyTLS *tls.Config // nil for plain HTTP
	connect             func(ctx context.Context, network, address string) (net.Conn, error)
}

func newDialer(target, proxy *url.URL, base *tls.Config) *dialer {
	d := &dialer{target: target, proxy: proxy, connect: new(net.Dialer).DialContext}
	if base == nil {
		base = &tls.Config{}
	}
	if target.Scheme == "https" {
		d.targetTLS = base.Clone()
		d.targetTLS.ServerName = cmp.Or(base.ServerName, target.Hostname())
		d.targetTLS.NextProtos = []string{"http/1.1"}
	}
	if proxy != nil && proxy.Scheme == "https" {
		d.proxyTLS = base.Clone()
		d.proxyTLS.ServerName = proxy.Hostname()
		d.proxyTLS.NextProtos = []string{"http/1.1"}
	}
	return d
}

func (d *dialer) dial(ctx context.Context, deadline time.Time) (*conn, error) {
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	socket, err := d.connect(ctx, "tcp", hostPort(cmp.Or(d.proxy, d.target)))
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	top, err := d.negotiate(withDirectRead(socket))
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return newConn(socket, top), nil
}

// negotiate stacks on the socket what the proxy and the server need.
func (d *dialer) negotiate(socket net.Conn) (net.Conn, error) {
	top, err := secure(socket, d.proxyTLS)
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	if d.proxy != nil && d.targetTLS != nil {
		if err := d.tunnel(top); err != nil {
			return nil, fmt.Errorf("proxy: %w", err)
		}
	}
	return secure(top, d.targetTLS)
}

func secure(c net.Conn, config *tls.Config) (net.Conn, error) {
	if config == nil {
		return c, nil
	}
	secured := tls.Client(c, config)
	if err := secured.Handshake(); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secured, nil
}

func (d *dialer) tunnel(c net.Conn) error {
	message := fmt.Sprintf("CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n", hostPort(d.target))
	if d.proxy.User != nil {
		message += "Proxy-Authorization: Basic " + basicToken(d.proxy.User) + "\r\n"
	}
	if _, err := io.WriteString(c, message+"\r\n"); err != nil {
		return err
	}
	// A TLS server never speaks first, so this reader cannot swallow its bytes.
	reader := bufio.NewReader(io.LimitReader(c, maxHead))
	response, err := http.ReadResponse(reader, nil) //nolint:bodyclose // closing would drain the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("CONNECT was answered with HTTP %d", response.StatusCode)
	}
	return nil
}

func hostPort(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}
