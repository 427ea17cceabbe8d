package gitcmd

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Merge merges the trees ours and theirs, which both began as the commit base.
// It returns the merged tree, or else the paths that conflict. Its cost does
// not depend on the history since base.
func (g Git) Merge(ctx context.Context, base, ours, theirs string) (tree string, conflicts []string, err error) {
	if ours, err = g.Commit(ctx, ours, "The working tree", base); err != nil {
		return "", nil, err
	}
	if theirs, err = g.Commit(ctx, theirs, "The worktree", base); err != nil {
		return "", nil, err
	}
	items, err := g.List(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if AnsweredNo(err) && len(items) > 1 {
		for _, item := range items[1:] {
			// Git moves a file aside, under such a name, when a folder has its place.
			conflicts = append(conflicts, strings.TrimSuffix(strings.TrimSuffix(item, "~"+ours), "~"+theirs))
		}
		return "", conflicts, nil
	} else if err != nil {
		return "", nil, err
	}
	return items[0], nil, nil
}

// Patch writes the changes between two trees, for git apply.
func (g Git) Patch(ctx context.Context, w io.Writer, from, to string) error {
	// Unlike git diff, diff-tree takes no prefixes, colours or context from the configuration.
	return g.Stream(ctx, nil, w, "diff-tree", "-r", "--patch", "--binary", "--full-index",
		"--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", from, to)
}

// NamePaths lists paths for a message, in order, and counts those that would make it too long.
func NamePaths(paths []string) string {
	const mostNamed = 50
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	var names []string
	for _, name := range paths[:min(len(paths), mostNamed)] {
		names = append(names, strconv.Quote(name))
	}
	if len(paths) > mostNamed {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-mostNamed))
	}
	return strings.Join(names, ", ")
}
