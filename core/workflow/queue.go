package workflow

import (
	"errors"
	"strings"
)

// DefaultQueue is that of the steps that name none.
const DefaultQueue = "default"

// CheckQueue finds the mistake in the name of a queue of workers.
func CheckQueue(name string) error {
	const maxLength = 64
	if name == "" || len(name) > maxLength || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return errors.New(`a queue's name has 1 to 64 small letters, digits, - and _, such as "gpu"`)
	}
	return nil
}
