package salt

import (
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Masked stands in for a secret.
const Masked = "********"

const (
	minLiteralLength = 8 // anything shorter would mask ordinary text
	maxLiterals      = 16
	minTokenLength   = 32 // a hex MD5, the shortest hash_type
	maxTokenLength   = 256
	knownTokens      = 1 << 14
)

// secrets knows the texts that are masked wherever they appear: the master's
// keys, its shared secret, and the tokens that passed through the adapter.
type secrets struct {
	tokens *lru.Cache[string, struct{}]

	mu       sync.RWMutex // guards the rest
	literals []string
	key      string
}

func newSecrets() *secrets {
	tokens, _ := lru.New[string, struct{}](knownTokens) // fails only for a size below one
	return &secrets{tokens: tokens}
}

func (s *secrets) addToken(token string) {
	if len(token) <= maxTokenLength {
		s.tokens.Add(token, struct{}{})
	}
}

func (s *secrets) addLiteral(secret string) {
	if len(secret) < minLiteralLength {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.literals = append(slices.DeleteFunc(s.literals, func(have string) bool { return have == secret }), secret)
	s.literals = s.literals[max(0, len(s.literals)-maxLiterals):]
}

// rememberKey returns key, or if that is empty the last one that was not.
func (s *secrets) rememberKey(key string) string {
	s.addLiteral(strings.TrimSpace(key))
	s.mu.Lock()
	defer s.mu.Unlock()
	if key != "" {
		s.key = key
	}
	return s.key
}

// maskText masks the known secrets in a text.
func (s *secrets) maskText(text string) string {
	if len(text) < minLiteralLength {
		return text
	}
	s.mu.RLock()
	for _, secret := range s.literals {
		text = strings.ReplaceAll(text, secret, Masked)
	}
	s.mu.RUnlock()
	return s.maskTokens(text)
}

// maskTokens looks up each long run of hex digits, so its cost does not grow with the number of tokens.
func (s *secrets) maskTokens(text string) string {
	var masked strings.Builder
	copied := 0
	for start := 0; start+minTokenLength <= len(text); {
		if !isHexDigit(text[start+minTokenLength-1]) { // so no token begins before it
			start += minTokenLength
			continue
		}
		end := start
		for end < len(text) && isHexDigit(text[end]) {
			end++
		}
		if end-start >= minTokenLength && s.tokens.Contains(text[start:end]) {
			masked.WriteString(text[copied:start])
			masked.WriteString(Masked)
			copied = end
		}
		start = end + 1
	}
	if copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

func isHexDigit(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c && c <= 'f' }
