package yamlfile

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

// rejoinColons mends a list within braces, such as {urls: [tls://nats:4222]}. There, the library
// ends a key at a colon that no space follows, which YAML and Salt's loader take for text.
func rejoinColons(tokens token.Tokens) (mended token.Tokens) {
	var open []token.Type
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		switch t.Type { //nolint:exhaustive // the rest opens and closes nothing
		case token.SequenceStartType, token.MappingStartType:
			open = append(open, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			open = open[:max(len(open)-1, 0)]
		}
		inList := len(open) > 0 && open[len(open)-1] == token.SequenceStartType
		if inList && i+2 < len(tokens) && isOneText(t, tokens[i+1], tokens[i+2]) {
			rest := tokens[i+2]
			t, i = token.String(t.Value+":"+rest.Value, t.Origin+":"+rest.Origin, t.Position), i+2
		}
		t.Prev, t.Next = nil, nil
		mended.Add(t)
	}
	return mended
}

func isOneText(before, colon, after *token.Token) bool {
	return colon.Type == token.MappingValueType && before.Indicator == token.NotIndicator && after.Indicator == token.NotIndicator &&
		before.Type != token.InvalidType && after.Type != token.InvalidType &&
		strings.HasSuffix(before.Origin, before.Value) && strings.HasPrefix(after.Origin, after.Value)
}
