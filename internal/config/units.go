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
)

const day = 24 * time.Hour

var (
	errDuration = errors.New(`want seconds, or a duration such as "90s", "10m", "12h" or "30d"`)
	errSize     = errors.New(`want bytes, or a size such as "512KiB", "4MiB" or "1GB"`)

	quantity = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([A-Za-z]*) *`)
)

// parseDuration reads seconds, or numbers with units, such as "1d12h".
func parseDuration(text string) (time.Duration, error) {
	var total float64
	for rest := text; ; {
		match := quantity.FindStringSubmatch(rest)
		if match == nil || match[2] == "" && match[0] != text {
			return 0, errDuration
		}
		unit, ok := durationUnit(match[2])
		number, err := strconv.ParseFloat(match[1], 64)
		total += number * float64(unit)
		if !ok || err != nil || total >= math.MaxInt64 {
			return 0, errDuration
		}
		if rest = rest[len(match[0]):]; rest == "" {
			return time.Duration(math.Round(total)), nil
		}
	}
}

// durationUnit refuses "M", which may be meant as months.
func durationUnit(name string) (time.Duration, bool) {
	switch name {
	case "ms":
		return time.Millisecond, true
	case "", "s", "sec", "second", "seconds":
		return time.Second, true
	case "m", "min", "minute", "minutes":
		return time.Minute, true
	case "h", "hour", "hours":
		return time.Hour, true
	case "d", "day", "days":
		return day, true
	case "w", "week", "weeks":
		return 7 * day, true
	}
	return 0, false
}

// parseSize reads bytes, or a number with a unit. MB is 1000 kB, and MiB is 1024 KiB.
func parseSize(text string) (int64, error) {
	match := quantity.FindStringSubmatch(text)
	if match == nil || match[0] != text {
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

// ParseDuration reads a duration as the file has them: seconds, or text such as "30d".
func ParseDuration(given any) (time.Duration, error) { return parseDuration(scalarText(given)) }
