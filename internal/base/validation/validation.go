// Package validation says which fields of a request are wrong, for every layer that checks one.
package validation

import (
	"bytes"
	"encoding/json"
	"strings"
)

// FieldError is one mistake in a request. It is in the body, unless Parameter is set.
type FieldError struct {
	// Pointer is a place in the body (RFC 6901), such as /args/0. The empty pointer is the whole body.
	Pointer string `json:"pointer" wire:"Pointer"`
	// Parameter names a query parameter or a header.
	Parameter string `json:"parameter,omitempty" wire:"Parameter"`
	Detail    string `json:"detail" wire:"Detail"`
}

// InBody returns a mistake at a place in the body.
func InBody(pointer, detail string) FieldError { return FieldError{Pointer: pointer, Detail: detail} }

// InParameter returns a mistake in a query parameter or a header.
func InParameter(name, detail string) FieldError { return FieldError{Parameter: name, Detail: detail} }

// MarshalJSON writes either the pointer or the parameter, since an empty pointer has a meaning.
func (f FieldError) MarshalJSON() ([]byte, error) {
	shown := struct {
		Pointer   *string `json:"pointer,omitempty"`
		Parameter string  `json:"parameter,omitempty"`
		Detail    string  `json:"detail"`
	}{Parameter: f.Parameter, Detail: f.Detail}
	if f.Parameter == "" {
		shown.Pointer = &f.Pointer
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // which the caller's encoder does, if it wants that
	err := encoder.Encode(shown)
	return text.Bytes(), err
}

// Error lists the mistakes in a request, which was refused for them.
type Error struct {
	Fields []FieldError
}

// NewError returns an [*Error] with one mistake in the body.
func NewError(pointer, detail string) error {
	return &Error{Fields: []FieldError{InBody(pointer, detail)}}
}

// Error joins the details, each of which is a sentence for the caller.
func (e *Error) Error() string {
	details := make([]string, len(e.Fields))
	for i, field := range e.Fields {
		details[i] = field.Detail
	}
	return strings.Join(details, " ")
}
