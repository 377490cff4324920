package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// A server may take minutes to bind its ports. So they come from below the range in which the kernel
// hands out ports to whoever asks, as its neighbours and our own connections do meanwhile.
const (
	firstPort  = 20_000
	blockPorts = 16
	blocks     = 560
)

// lastBlock moves on with each try, so that a port is not used again while its last connections linger.
var lastBlock atomic.Uint32

func init() { lastBlock.Store(rand.Uint32N(blocks)) }

// Ports are one server's. The thirteen after Side are its too, since some engines count up from the one they are given.
type Ports struct {
	Main, Side int
	// claim is the block's last port. Holding it keeps the block from other launches, in this process or any other.
	claim net.Listener
}

// ReservePorts finds ports that are free at one of this machine's addresses. The caller must call Release.
func ReservePorts(address string) (ports Ports, err error) {
	for range blocks {
		first := firstPort + blockPorts*int(lastBlock.Add(1)%blocks)
		ports = Ports{Main: first, Side: first + 1}
		if ports.claim, err = listen("127.0.0.1", first+blockPorts-1); err != nil {
			continue
		}
		if err = free(address, first, blockPorts-1); err == nil {
			return ports, nil
		}
		ports.Release()
	}
	return Ports{}, fmt.Errorf("cannot find free ports from %d to %d: %w", firstPort, firstPort+blocks*blockPorts-1, err)
}

// Release gives the ports up, once their server is gone.
func (p Ports) Release() {
	if p.claim != nil {
		_ = p.claim.Close()
	}
}

func free(address string, first, count int) error {
	for port := first; port < first+count; port++ {
		l, err := listen(address, port)
		if err != nil {
			return err
		}
		_ = l.Close()
	}
	return nil
}

func listen(address string, port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(port)))
}
