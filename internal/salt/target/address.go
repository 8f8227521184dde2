package target

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
)

func addressNode(expr string) (node, error) {
	network, err := parseNetwork(expr)
	if err != nil {
		return node{}, err
	}
	grain := "ipv6"
	if network.Addr().Is4() {
		grain = "ipv4"
	}
	return node{match: func(m *minion) Result {
		grains, known := m.grains()
		if !known {
			return Unknown
		}
		addresses, isList := grains.Get(grain).([]any)
		if !isList {
			addresses = []any{grains.Get(grain)}
		}
		for _, item := range addresses {
			text, _ := item.(string)
			if address, err := netip.ParseAddr(text); err == nil && network.Contains(address.WithZone("")) {
				return Yes
			}
		}
		return No
	}}, nil
}

// parseNetwork takes what Python's ip_address or ip_network does.
func parseNetwork(expr string) (netip.Prefix, error) {
	host, mask, hasMask := strings.Cut(expr, "/")
	address, err := netip.ParseAddr(host)
	length := address.BitLen()
	if hasMask {
		length = prefixLength(mask, address.Is4())
	}
	network := netip.PrefixFrom(address, length)
	if err != nil || !network.IsValid() {
		return netip.Prefix{}, fmt.Errorf("%q is not an IP address or network; write it like 10.0.0.5 or 10.0.0.0/24", expr)
	}
	if network != network.Masked() {
		return netip.Prefix{}, fmt.Errorf("%q has host bits set, so Salt matches nothing; write %s", expr, network.Masked())
	}
	return network, nil
}

// prefixLength reads "24", and for IPv4 also "255.255.255.0" and "0.0.0.255". Otherwise it is -1.
func prefixLength(mask string, ipv4 bool) int {
	if length, err := strconv.ParseUint(mask, 10, 8); err == nil {
		return int(length)
	}
	address, err := netip.ParseAddr(mask)
	if err != nil || !ipv4 || !address.Is4() {
		return -1
	}
	word := binary.BigEndian.Uint32(address.AsSlice())
	for _, candidate := range []uint32{word, ^word} {
		if ones := bits.OnesCount32(candidate); ones == bits.LeadingZeros32(^candidate) {
			return ones
		}
	}
	return -1
}
