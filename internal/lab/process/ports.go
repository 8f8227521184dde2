package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Loopback is the address that every supervised server listens on.
const Loopback = "127.0.0.1"

// PortsPerBlock is how many ports [ReservePorts] gives.
const PortsPerBlock = 6

// The blocks lie below Linux's range for outgoing connections. A port in that range may be taken
// while its server is down, even by a client that is trying to reach that server.
const firstPort, blocks = 10_000, 3500

// reservations holds a UDP socket on the first port of each block that this process has. It keeps
// other tests off the block, also while the block's server is not listening.
var reservations sync.Map

// ReservePorts returns the first of [PortsPerBlock] free TCP ports on [Loopback]. No other call
// gets them, in any process, for as long as this process lives.
func ReservePorts() (first int, err error) {
	for range 100 {
		first = firstPort + rand.IntN(blocks)*PortsPerBlock
		if reserve(first) {
			return first, nil
		}
	}
	return 0, errors.New("found no free ports on " + Loopback)
}

func reserve(first int) bool {
	socket, err := net.ListenPacket("udp", Address(first))
	if err != nil {
		return false
	}
	reservations.Store(first, socket)
	for port := first; port < first+PortsPerBlock; port++ {
		listener, err := net.Listen("tcp", Address(port))
		if err != nil {
			return false
		}
		_ = listener.Close()
	}
	return true
}

// Address is the host and port of a port on [Loopback].
func Address(port int) string { return net.JoinHostPort(Loopback, strconv.Itoa(port)) }
