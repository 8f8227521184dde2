package events

// Portable is an event's Subject that can go to another gateway.
type Portable interface {
	// Pack names the [Unpacker]. Subjects that give the very same slice as shared have it sent once.
	Pack() (kind string, shared, own []byte)
}

// Unpacker reverses [Portable.Pack], in two steps.
type Unpacker func(shared []byte) (func(own []byte) (subject any, err error), error)
