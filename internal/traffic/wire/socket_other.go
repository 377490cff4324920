//go:build !linux || !(amd64 || arm64)

package wire

import "net"

func withDirectRead(c net.Conn) net.Conn { return c }
