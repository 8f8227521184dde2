package value

import "bytes"

// largestScratch bounds the memory that a [Scratch] holds on to.
const largestScratch = 1 << 20

// Scratch is an empty buffer to append to, which spares the garbage of one that grows.
type Scratch []byte

// Keep returns what was appended to the scratch, in memory of its own.
func (s *Scratch) Keep(appended []byte) []byte {
	if cap(appended) > largestScratch {
		return appended
	}
	*s = appended[:0]
	return bytes.Clone(appended)
}

// JSON is [JSON] by way of the scratch.
func (s *Scratch) JSON(v any) []byte { return s.Keep(AppendJSON(*s, v)) }
