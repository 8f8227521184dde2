package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"saltgate/internal/base/duration"
)

const day = duration.Day

var (
	errDuration = errors.New(`want seconds, or a duration such as "90s", "10m", "12h" or "30d"`)
	errSize     = errors.New(`want bytes, or a size such as "512KiB", "4MiB" or "1GB"`)

	sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([A-Za-z]*)$`)
)

func parseDuration(text string) (time.Duration, error) {
	parsed, err := duration.Parse(text)
	if err != nil {
		return 0, errDuration
	}
	return parsed, nil
}

// parseRetention refuses a small number without a unit. Whoever writes 30 means days, and would lose their data.
func parseRetention(text string) (time.Duration, error) {
	parsed, err := parseDuration(text)
	if _, notNumber := strconv.ParseFloat(text, 64); err == nil && notNumber == nil && parsed > 0 && parsed < time.Hour {
		return 0, fmt.Errorf("which would be seconds; add a unit, as in %sd", text)
	}
	return parsed, err
}

// parseSize reads bytes, or a number with a unit. MB is 1000 kB, and MiB is 1024 KiB.
func parseSize(text string) (int64, error) {
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, errSize
	}
	units := map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	unit, ok := units[strings.ToLower(match[2])]
	number, err := strconv.ParseFloat(match[1], 64)
	if !ok || err != nil || number*unit >= math.MaxInt64 || unit == 1 && number != math.Trunc(number) {
		return 0, errSize
	}
	return int64(math.Round(number * unit)), nil
}

// ParseLevel reads a log level: debug, info, warn or error.
func ParseLevel(text string) (slog.Level, error) {
	switch strings.ToLower(text) {
	case "debug":
		return slog.LevelDebug, nil
	case "info":
		return slog.LevelInfo, nil
	case "warn", "warning":
		return slog.LevelWarn, nil
	case "error":
		return slog.LevelError, nil
	}
	return 0, errors.New("want debug, info, warn or error")
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("want true or false")
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("want at most %d", math.MaxInt)
	} else if err != nil {
		return 0, errors.New("want a whole number, in digits only")
	}
	return count, nil
}

// parsePrefix takes a lone address as the network of just that address.
func parsePrefix(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		address = address.Unmap()
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, errors.New(`want an address, or a network such as "10.0.0.0/8"`)
	}
	return prefix.Masked(), nil
}
