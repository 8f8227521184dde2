package wire

// The envelopes of a call, for the test of the format.
type (
	Request = request
	Reply   = reply
)
