//go:build amd64 || arm64

package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// socket reads with recvfrom(2), which skips the file layer that read(2) goes through, and
// without telling the scheduler, which a call that cannot block has no need to.
type socket struct {
	net.Conn
	raw     syscall.RawConn
	attempt func(fd uintptr) (done bool) // made once, so that a read does not allocate

	into  []byte
	n     int
	errno syscall.Errno
}

// withDirectRead returns c with a cheaper Read, which only one goroutine at a time may call.
func withDirectRead(c net.Conn) net.Conn {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return c
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return c
	}
	s := &socket{Conn: c, raw: raw}
	s.attempt = s.receive
	return s
}

func (s *socket) receive(fd uintptr) bool {
	for {
		n, _, errno := syscall.RawSyscall6(syscall.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&s.into[0])), uintptr(len(s.into)), 0, 0, 0)
		if errno != syscall.EINTR {
			s.n, s.errno = int(n), errno
			return errno != syscall.EAGAIN
		}
	}
}

// Read fails as a TCPConn's does.
func (s *socket) Read(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	s.into = b
	switch err := s.raw.Read(s.attempt); {
	case err != nil:
		if failed, ok := err.(*net.OpError); ok { //nolint:errorlint // it is the outermost error that says "raw-read"
			failed.Op = "read"
		}
		return 0, err
	case s.errno != 0:
		return 0, &net.OpError{Op: "read", Net: "tcp", Source: s.LocalAddr(), Addr: s.RemoteAddr(), Err: os.NewSyscallError("read", s.errno)}
	case s.n == 0:
		return 0, io.EOF
	}
	return s.n, nil
}
