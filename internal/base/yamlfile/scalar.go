package yamlfile

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"saltgate/internal/base/value"
)

var (
	decimalPattern = regexp.MustCompile(`^[-+]?(0[0-7_]*|[1-9][0-9_]*)$`)
	basedPattern   = regexp.MustCompile(`^[-+]?0(b[01_]+|x[0-9a-fA-F_]+)$`)
	floatPattern   = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
)

const unknownTag = "unknown tag; quote a value that starts with !"

func scalar(node *yaml.Node) (any, error) {
	if node.Style == 0 { // neither quoted, a block nor tagged
		return Resolve(node.Value), nil
	}
	if node.Style&yaml.TaggedStyle == 0 {
		return node.Value, nil
	}
	switch node.Tag {
	case "!!str", "!!python/unicode", "!!binary", "!!timestamp":
		return node.Value, nil
	case "!!int", "!!float", "!!bool", "!!null":
		return Resolve(node.Value), nil
	}
	return nil, errorAt(node, unknownTag)
}

// Resolve gives an unquoted scalar its YAML 1.1 type. As in Salt's loader, a
// leading zero does not mean octal and a date stays text.
func Resolve(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	switch {
	case decimalPattern.MatchString(text):
		return integer(text, 10)
	case basedPattern.MatchString(text):
		return integer(text, 0)
	case floatPattern.MatchString(text):
		if f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); err == nil {
			return f
		}
	}
	return text
}

func integer(text string, base int) any {
	n, ok := new(big.Int).SetString(strings.ReplaceAll(text, "_", ""), base)
	switch {
	case !ok:
		return text
	case n.IsInt64():
		return n.Int64()
	case n.IsUint64():
		return n.Uint64()
	}
	return value.BigInt(n.String())
}
