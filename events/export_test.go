package events

// These serve the tests that run on both back ends, which cannot be in this package.
var (
	Numbered = numbered
	Drain    = drain
	Describe = describe
)
