package jobs

import "fmt"

// These bound a request's plain.
const (
	maxPlainKeys     = 100
	maxPlainKeyBytes = 255
)

func (p *parser) plain() (keys []string) {
	items, _ := field[[]any](p, "plain", `an array of the pillar's keys, such as ["region"]`)
	if len(items) > maxPlainKeys {
		p.fault("/plain", "plain can have at most %d keys.", maxPlainKeys)
		return nil
	}
	for i, item := range items {
		key, _ := item.(string)
		if key == "" || len(key) > maxPlainKeyBytes {
			p.fault(fmt.Sprintf("/plain/%d", i), "A key is a string of 1 to %d bytes.", maxPlainKeyBytes)
		}
		keys = append(keys, key)
	}
	return keys
}
