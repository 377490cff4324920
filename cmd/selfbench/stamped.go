package main

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// listenStamped listens on loopback, and asks the kernel to note when bytes reach each connection.
func listenStamped() (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var refused error
		err := raw.Control(func(fd uintptr) { refused = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1) })
		return errors.Join(err, refused)
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", "127.0.0.1:0")
}

// stamped reads a connection and keeps the kernel's time of arrival, so that a request which waits
// for a busy server is not held against the client. Only Linux gives that time for TCP; elsewhere it is the read's.
type stamped struct {
	conn    *net.TCPConn
	arrived time.Time
}

func (s *stamped) Read(b []byte) (int, error) {
	raw, err := s.conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var n, noted int
	var failed error
	note := make([]byte, 64)
	err = raw.Read(func(fd uintptr) bool {
		n, noted, _, _, failed = unix.Recvmsg(int(fd), b, note, 0)
		return !errors.Is(failed, unix.EAGAIN)
	})
	if err = errors.Join(err, failed); err != nil {
		return 0, err
	}
	if n == 0 {
		return 0, io.EOF
	}
	s.arrived = time.Now()
	if messages, _ := unix.ParseSocketControlMessage(note[:noted]); len(messages) > 0 {
		var at unix.Timeval
		if _, err := binary.Decode(messages[0].Data, binary.NativeEndian, &at); err == nil {
			s.arrived = time.Unix(at.Unix())
		}
	}
	return n, nil
}
