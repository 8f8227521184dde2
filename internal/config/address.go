package config

import (
	"net/netip"
	"net/url"
	"strings"
)

// Confidential reports that nobody on the network can read or change what is sent to a URL.
func Confidential(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && isWebURL(parsed) && (parsed.Scheme == "https" || isLoopback(parsed.Hostname()))
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func isWebURL(parsed *url.URL) bool {
	return parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
}

// isBaseURL reports whether a path can be appended to an address.
func isBaseURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && isWebURL(parsed) && parsed.User == nil && !strings.ContainsAny(address, "?# ")
}
