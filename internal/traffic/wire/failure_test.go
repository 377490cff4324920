package wire

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"assay/internal/request"
)

func TestDialFailures(t *testing.T) {
	system := func(errno syscall.Errno) error {
		return &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", errno)}
	}
	for err, want := range map[error]request.Outcome{
		system(syscall.ECONNREFUSED):                            request.Connection,
		system(syscall.ETIMEDOUT):                               request.Connection,
		system(syscall.EMFILE):                                  request.ClientFault,
		system(syscall.EADDRNOTAVAIL):                           request.ClientFault,
		&net.DNSError{Err: "no such host"}:                      request.Connection,
		&net.DNSError{Err: "socket: " + syscall.EMFILE.Error()}: request.ClientFault,
		context.DeadlineExceeded:                                request.Timeout,
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := scripted(t, Config{})
			client.dialer.connect = func(ctx context.Context, _, _ string) (net.Conn, error) {
				if want == request.Timeout {
					<-ctx.Done()
				}
				return nil, err
			}
			if r := ask(t, client); r.Outcome != want || r.End.IsZero() {
				t.Errorf("%v: %s, want %s", err, r.Outcome, want)
			}
		})
	}
}

func TestErrorsAreSafeToStore(t *testing.T) {
	cfg := Config{
		URL:    "http://someone:SECRET-1@server.test/v1?key=SECRET%2F2",
		Header: http.Header{"Authorization": {"Bearer SECRET-3"}},
	}
	scripts := []script{
		response(401, "SECRET-1 /v1?key=SECRET%2F2 SECRET/2 SECRET-3"),
		streamOf(data(`{"error":"\u0053ECRET-3 \u001b[31m"}`)),
		response(500, "\xff\n"+strings.Repeat("語", 5000)),
		{raw("HTTP/1.1 308 X\r\nLocation: https://u:SECRET-4@moved.test/v2?SECRET-5\r\nContent-Length: 0\r\n\r\n")},
	}
	for padding := maxError - 30; padding < maxError; padding++ {
		scripts = append(scripts, response(400, fmt.Sprintf("%0*d SECRET-3 and more", padding, 0)))
	}
	for i, s := range scripts {
		synctest.Test(t, func(t *testing.T) {
			text := play(t, cfg, s).Error
			if strings.Contains(text, "SE") || strings.ContainsAny(text, "\n\x1b") || !utf8.ValidString(text) || len(text) > maxError {
				t.Errorf("script %d: %q", i, text)
			}
			if i == 3 && !strings.HasSuffix(text, "https://moved.test/v2") {
				t.Errorf("a redirect must say where it pointed: %q", text)
			}
		})
	}
}
