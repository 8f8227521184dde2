// Package paging has the page that every list returns, and the cursors that lead to the next one.
package paging

// Page is one page of a list. Next is nil at the end. A page before the end can
// be short, even empty, when the reader's rights hide much.
type Page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next"`
}

// Empty returns a last page with no items. In JSON they are an empty array, not null.
func Empty[T any]() Page[T] { return Page[T]{Items: []T{}} }

// Cut makes a page of at most limit items. Fetch one item more than that: its presence shows that
// there is a next page. cursorAfter returns the cursor of the page that follows an item.
func Cut[T any](items []T, limit int, cursorAfter func(T) string) Page[T] {
	if len(items) == 0 {
		return Empty[T]()
	}
	if len(items) <= limit {
		return Page[T]{Items: items}
	}
	return Page[T]{Items: items[:limit], Next: new(cursorAfter(items[limit-1]))}
}
