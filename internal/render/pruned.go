package render

import (
	"io"

	"github.com/maestro-workflows/maestro/sdk"
)

// Pruned writes what a prune removed, or with dryRun would, and what it left.
func Pruned(w io.Writer, pruned sdk.Pruned, dryRun bool, getenv func(string) string) {
	verb := "Removed "
	if dryRun {
		if verb = "Would remove "; len(pruned.Removed) > 0 {
			List(w, pruned.Removed, getenv)
		}
	}
	r := newReport(w, getenv)
	defer r.out.Flush()
	what := plural(len(pruned.Removed), "run")
	if pruned.Sessions > 0 {
		what += " and " + plural(pruned.Sessions, "session")
	}
	r.say(span{normal, verb + what + "."})
	if len(pruned.KeptWorktrees) > 0 {
		r.say(span{yellow, "These worktrees hold work, and stay until `maestro prune --force ID`:"})
	}
	for _, kept := range pruned.KeptWorktrees {
		r.say(span{normal, "  " + label(kept.Run) + "  " + label(kept.Path)})
	}
}
