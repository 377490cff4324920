package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestLeanReadEndsAsAPlainOneDoes(t *testing.T) {
	for want, end := range map[error]func(ours, theirs *net.TCPConn){
		io.EOF:                 func(_, theirs *net.TCPConn) { theirs.Close() },
		syscall.ECONNRESET:     func(_, theirs *net.TCPConn) { _ = theirs.SetLinger(0); theirs.Close() },
		net.ErrClosed:          func(ours, _ *net.TCPConn) { ours.Close() },
		os.ErrDeadlineExceeded: func(ours, _ *net.TCPConn) { _ = ours.SetReadDeadline(time.Now()) },
	} {
		ours, theirs := socketPair(t)
		reader, got := withDirectRead(ours), make([]byte, 3)
		go func() { _, _ = theirs.Write([]byte("abc")) }()
		if _, err := io.ReadFull(reader, got); err != nil || string(got) != "abc" {
			t.Fatalf("read %q and %v", got, err)
		}
		go end(ours, theirs)
		n, err := reader.Read(got)
		if n != 0 || !errors.Is(err, want) || !errors.Is(want, io.EOF) && !strings.HasPrefix(err.Error(), "read tcp 127.0.0.1:") {
			t.Errorf("read %d bytes and %v, want %v", n, err, want)
		}
	}
}

func socketPair(t *testing.T) (ours, theirs *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if ours, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)); err != nil {
		t.Fatal(err)
	}
	if theirs, err = listener.AcceptTCP(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ours.Close(); theirs.Close() })
	return ours, theirs
}
