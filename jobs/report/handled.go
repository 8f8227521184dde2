package report

import "saltgate/internal/base/value"

// maxHandled is the companion's own limit.
const maxHandled = 200

// Handled reads the numbers of the failed states whose onfail state succeeded.
func Handled(data value.Map) (numbers []int) {
	for _, item := range data.List("states") {
		if number, ok := item.(int64); ok && len(numbers) < maxHandled {
			numbers = append(numbers, int(number))
		}
	}
	return numbers
}
