//go:build linux || darwin

package proc

// StepKeys returns the step key of each live process that has one, in any project.
func StepKeys() (keys []string) {
	for _, e := range processTable() {
		if key := lookup(environOf(e.pid), StepKeyVariable); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}
