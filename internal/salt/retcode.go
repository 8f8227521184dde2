package salt

import (
	"cmp"

	"saltgate/internal/base/value"
)

// ReadRetcode reads a return's retcode. A job of several functions has one for each, as a map or
// a list, and fails if any does: each is then that whole, and code the first in it that is not 0.
func ReadRetcode(ret value.Map) (code int, each any) {
	note := func(v any) {
		number, _ := v.(int64)
		code = cmp.Or(code, int(number))
	}
	switch v := ret.Get("retcode").(type) {
	case value.Map:
		for _, entry := range v {
			note(entry.Value)
		}
		each = v
	case []any:
		for _, item := range v {
			note(item)
		}
		each = v
	default:
		note(v)
	}
	return code, each
}
