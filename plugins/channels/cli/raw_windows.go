package cli

import "golang.org/x/term"

// makeRaw takes over a console's input. Its output has a mode of its own, which stays.
func makeRaw(fd int) (restore func() (restored bool), err error) {
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	return func() bool { return term.Restore(fd, before) == nil }, nil
}
