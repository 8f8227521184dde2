package request

import (
	"mime"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// The media types of replies.
const (
	JSON   = "application/json"
	NDJSON = "application/x-ndjson"
	SSE    = "text/event-stream"
	Plain  = "text/plain"
	// Markdown is a job's summary for a chat.
	Markdown = "text/markdown"
)

// Negotiate returns the offer that an Accept header ranks highest. Of equals the
// earlier offer wins, so the "application/json, text/plain, */*" of some libraries
// gets JSON, but one that is named beats one that a wildcard admits. The first offer
// also answers a header that admits none.
func Negotiate(accept string, offers ...string) string {
	if accept == "" || accept == "*/*" {
		return offers[0]
	}
	best, bestWeight, bestExactness := offers[0], 0.0, 0
	for _, offer := range offers {
		weight, exactness := rank(accept, offer)
		if weight > bestWeight || weight > 0 && weight == bestWeight && exactness > bestExactness {
			best, bestWeight, bestExactness = offer, weight, exactness
		}
	}
	return best
}

// rank returns the weight that the most exact matching range gives to the offer.
func rank(accept, offer string) (weight float64, exactness int) {
	family, _, _ := strings.Cut(offer, "/")
	for item := range strings.SplitSeq(accept, ",") {
		name, parameters, _ := mime.ParseMediaType(item)
		if name == "application/ndjson" || name == "application/jsonl" {
			name = NDJSON
		}
		if exact := 1 + slices.Index([]string{"*/*", family + "/*", offer}, name); exact > exactness {
			exactness, weight = exact, 1
			if given, err := strconv.ParseFloat(parameters["q"], 64); err == nil {
				weight = given
			}
		}
	}
	return weight, exactness
}

// ClientAddress returns the nearest address on the request's way that is not a
// trusted proxy. X-Forwarded-For is read from its end, as a client writes its start.
func ClientAddress(r *http.Request, trusted []netip.Prefix) netip.Addr {
	address, _ := parseAddress(r.RemoteAddr)
	isTrusted := func() bool {
		return slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(address) })
	}
	if !isTrusted() {
		return address
	}
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		next, ok := parseAddress(strings.TrimSpace(hop))
		if !ok {
			break
		}
		if address = next; !isTrusted() {
			break
		}
	}
	return address
}

func parseAddress(text string) (netip.Addr, bool) {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap().WithZone(""), true
	}
	address, err := netip.ParseAddr(text)
	return address.Unmap().WithZone(""), err == nil
}
