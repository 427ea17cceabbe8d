//go:build !linux

package proc

import "os"

type readEnd struct{ pipe *os.File }

func (r readEnd) file() *os.File { return r.pipe }

// awaitExit leaves the waiting to os/exec here.
func (*pipes) awaitExit(*os.Process) {}
