package proc

import "os"

func outputPipe() (ours readEnd, theirs *os.File, err error) {
	ours.pipe, theirs, err = os.Pipe()
	return ours, theirs, err
}
