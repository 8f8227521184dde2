package argv

import (
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"saltgate/internal/base/value"
	"saltgate/internal/base/yamlfile"
)

// These have a meaning to YAML 1.1 as keys, and Salt's loader fails on them as values.
const (
	mergeKey   = "<<"
	defaultKey = "="
)

// longestNumber is above the length of any number that fits 64 bits. Converting more digits would take square time.
const longestNumber = 100

func (r *Reader) scalar(node *yaml.Node) (any, error) {
	text := node.Value
	switch explicitTag(node) {
	case "":
	case "!!str", "!!python/unicode", "!!timestamp":
		return text, nil
	case "!!null":
		return nil, nil
	case "!!bool":
		return taggedAs[bool](strings.ToLower(text))
	case "!!int":
		return taggedAs[int64](text)
	case "!!float":
		return taggedFloat(text)
	case "!!binary":
		return nil, errNoJSON
	default:
		return nil, errMalformed
	}
	switch {
	case node.Style != 0: // quoted, or a block
		return text, nil
	case text == mergeKey, text == defaultKey:
		return nil, errMalformed
	}
	return r.plain(text), nil
}

// plain gives a scalar without quotes or a tag its type.
func (r *Reader) plain(text string) any {
	if len(text) > longestNumber {
		return text
	}
	v := yamlfile.Resolve(text)
	if r.ChangesNumbers {
		return v
	}
	switch number := v.(type) {
	case value.BigInt: // Salt sends it as text
		return text
	case float64:
		if !isPrintedInFull(number) || string(value.JSON(number)) != text {
			return text
		}
	case int64, uint64:
		if string(value.JSON(number)) != text {
			return text
		}
	}
	return v
}

// isPrintedInFull reports whether Python writes the number without an exponent.
func isPrintedInFull(f float64) bool { return f == 0 || math.Abs(f) >= 1e-4 && math.Abs(f) < 1e16 }

func taggedAs[T any](text string) (any, error) {
	if len(text) > longestNumber {
		return nil, errMalformed
	}
	v, ok := yamlfile.Resolve(text).(T)
	if !ok {
		return nil, errMalformed
	}
	return v, nil
}

func taggedFloat(text string) (any, error) {
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case err != nil || strings.ContainsAny(text, "xX"):
		return nil, errMalformed
	case math.IsNaN(f) || math.IsInf(f, 0):
		return nil, errNoJSON
	}
	return f, nil
}
