package exec

func watchSignals() {}

// terminated has nothing to wait for, since Windows has no SIGTERM to trap.
func terminated() bool { return false }
