package proc

import "os"

func outputPipe() (ours, theirs *os.File, err error) { return os.Pipe() }

func awaitExit(int) {}
