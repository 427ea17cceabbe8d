package worktree

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// state is a working tree's content, as a commit and what differs from it.
type state struct {
	// Head is empty before the first commit.
	Head string `json:"head"`
	// Dirty gives a rawtext path the id that git would give its content, or
	// nothing if it is deleted.
	Dirty map[string]string `json:"dirty,omitempty"`
}

func treeState(ctx context.Context, scope sdk.Scope, _ struct{}) (stateValue, error) {
	top := findTop(scope.Dir)
	if top == "" {
		return stateValue{}, nil
	}
	s, err := readState(ctx, gitcmd.New(scope).In(top))
	if gitcmd.NoRepository(err) || errors.Is(err, exec.ErrNotFound) {
		return stateValue{}, nil
	}
	return stateValue{s}, err
}

// findTop returns the top of the working tree that holds dir, spelt as in dir
// where links allow. Asking git would double the cost of tree_state.
func findTop(dir string) string {
	top, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return ""
	}
	for !disk.Exists(filepath.Join(top, ".git")) {
		if filepath.Dir(top) == top {
			return ""
		}
		top, dir = filepath.Dir(top), filepath.Dir(dir)
	}
	if resolved, _ := filepath.EvalSymlinks(dir); resolved == top {
		return dir
	}
	return top
}

func readState(ctx context.Context, g gitcmd.Git) (*state, error) {
	head, paths, err := gitcmd.Status(ctx, g)
	if err != nil {
		return nil, err
	}
	dirty, err := identify(ctx, g, paths)
	return &state{head, dirty}, err
}

// identify returns the entries of [state.Dirty] for paths.
func identify(ctx context.Context, g gitcmd.Git, paths []string) (map[string]string, error) {
	ids := map[string]string{}
	var files, links []string
	for _, path := range paths {
		key, full := rawtext.Encode(path), filepath.Join(g.Dir, path)
		ids[key] = ""
		switch info, err := os.Lstat(full); {
		case err != nil || blockingParent(g.Dir, path) != "":
		case info.Mode().IsRegular():
			files = append(files, path)
		case info.Mode().Type() == fs.ModeSymlink:
			links = append(links, path)
		case disk.Exists(filepath.Join(full, ".git")):
			inner, err := readState(ctx, g.In(full))
			if err != nil {
				return nil, err
			}
			if ids[key] = inner.Head; len(inner.Dirty) > 0 {
				ids[key] = fmt.Sprintf("%s+%x", inner.Head, sha256.Sum256(fmt.Appendf(nil, "%q", inner.Dirty)))
			}
		}
	}
	return ids, errors.Join(identifyFiles(ctx, g, files, ids), identifyLinks(ctx, g, links, ids))
}

// identifyFiles asks git, which applies the filters that a commit would.
func identifyFiles(ctx context.Context, g gitcmd.Git, paths []string, ids map[string]string) error {
	if len(paths) == 0 {
		return nil
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var input, output strings.Builder
	for _, path := range paths {
		input.WriteString(`"` + escape.Replace(path) + "\"\n")
	}
	if err := g.Stream(ctx, strings.NewReader(input.String()), &output, "hash-object", "--stdin-paths"); err != nil {
		return err
	}
	for i, id := range strings.Fields(output.String()) {
		ids[rawtext.Encode(paths[i])] = id
	}
	return nil
}

// identifyLinks hashes by itself, since git hash-object follows links.
func identifyLinks(ctx context.Context, g gitcmd.Git, paths []string, ids map[string]string) error {
	if len(paths) == 0 {
		return nil
	}
	format, err := g.Text(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	hash := sha1.New()
	if format == "sha256" {
		hash = sha256.New()
	}
	for _, path := range paths {
		destination, err := os.Readlink(filepath.Join(g.Dir, path))
		if err != nil {
			return err
		}
		hash.Reset()
		fmt.Fprintf(hash, "blob %d\x00%s", len(destination), filepath.ToSlash(destination))
		ids[rawtext.Encode(path)] = fmt.Sprintf("%x", hash.Sum(nil))
	}
	return nil
}

func treeChanges(ctx context.Context, scope sdk.Scope, args stateValue) (changedFiles, error) {
	result := changedFiles{Files: []string{}}
	then := args.State
	if then == nil {
		return result, nil
	}
	g := gitcmd.New(scope).In(findTop(scope.Dir))
	if g.Dir == "" {
		return result, sdk.Permanentf("%s is no longer in a git repository, so its files cannot be compared", scope.Dir)
	}
	now, err := readState(ctx, g)
	if err != nil {
		return result, err
	}
	before, err := then.content(ctx, g)
	if err != nil {
		return result, fmt.Errorf("cannot read the commit %s to compare the files with: %w", then.Head, err)
	}
	after, err := now.content(ctx, g)
	if err != nil {
		return result, err
	}
	var differing []string
	all := maps.Clone(before)
	maps.Copy(all, after)
	for key := range all {
		if before[key] != after[key] {
			differing = append(differing, rawtext.Decode(key))
		}
	}
	// A file can be as it was while git sees it otherwise: it may be ignored
	// now, or have been committed with other line endings.
	onDisk, err := identify(ctx, g, differing)
	for key, id := range onDisk {
		if id != before[key] {
			result.Files = append(result.Files, filepath.Join(rawtext.Encode(g.Dir), key))
		}
	}
	slices.Sort(result.Files)
	return result, err
}

// content returns the id of every path.
func (s *state) content(ctx context.Context, g gitcmd.Git) (map[string]string, error) {
	ids := map[string]string{}
	if s.Head != "" {
		entries, err := g.List(ctx, "ls-tree", "-r", "-z", "--end-of-options", s.Head)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			about, path, _ := strings.Cut(entry, "\t")
			ids[rawtext.Encode(path)] = strings.Fields(about)[2]
		}
	}
	maps.Copy(ids, s.Dirty)
	return ids, nil
}
