//go:build linux || darwin

package proc

// StepKeys returns the step key of each live process that has one, in any project.
func StepKeys() (keys []string) {
	for _, e := range look().entries {
		if key := e.marks().stepKey; key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}
