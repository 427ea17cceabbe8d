package wiring

import "runtime/debug"

// Version is the binary's. release is what the linker has set in a release's build, or empty.
func Version(release string) string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
