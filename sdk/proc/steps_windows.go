package proc

// StepKeys finds none on Windows, where no process outlives its job's owner.
func StepKeys() []string { return nil }
