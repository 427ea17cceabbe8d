package trees

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/internal/gitcmd"
	"github.com/maestro-workflows/maestro/sdk"
)

// Origin is where a run's files come from.
type Origin struct {
	// URL is the remote, without credentials.
	URL    string `json:"url"`
	Commit string `json:"commit"`
	// Root is the project's folder within the repository, with slashes, and empty at its top.
	Root string `json:"root,omitempty"`
}

// Whereabouts tells a person how to take the work of a run.
func (o Origin) Whereabouts(runID string) string {
	return fmt.Sprintf("The run's files are on the branch %s. To take them: git pull --no-rebase %s %[1]s", branchOf(runID), o.URL)
}

// Find returns the origin of the project, and a notice of the files that
// workers will not see. The run starts in dir, which is relative to the project.
// It changes nothing on the remote, and no ref here.
func Find(ctx context.Context, projectRoot, dir string) (origin Origin, notice string, err error) {
	g := newGit(projectRoot)
	if err := g.CheckVersion(ctx); err != nil {
		return Origin{}, "", err
	}
	top, err := g.Path(ctx, "--show-toplevel")
	if gitcmd.NoRepository(err) {
		return Origin{}, "", sdk.Invalidf("workers take the files from a git remote, and %s is in no repository: run git init there, commit, add a remote and push", projectRoot)
	} else if err != nil {
		return Origin{}, "", err
	}
	prefix, err := g.Text(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return Origin{}, "", err
	}
	origin.Root, g = strings.TrimSuffix(prefix, "/"), g.In(top)
	if origin.Commit, err = g.Text(ctx, "rev-parse", "--quiet", "--verify", "HEAD"); gitcmd.AnsweredNo(err) {
		return Origin{}, "", sdk.Invalidf("workers start from a commit, and %s has none: run git commit, then git push", top)
	} else if err != nil {
		return Origin{}, "", err
	}
	remote, err := chooseRemote(ctx, g)
	if err != nil {
		return Origin{}, "", err
	}
	address, err := g.Text(ctx, "remote", "get-url", "--", remote)
	if err != nil {
		return Origin{}, "", err
	}
	origin.URL = shareable(address, top)
	if notice, err = checkFiles(ctx, g, origin.Root); err != nil {
		return Origin{}, "", err
	}
	if err := checkStart(ctx, g, origin.Commit, path.Join(origin.Root, filepath.ToSlash(dir))); err != nil {
		return Origin{}, "", err
	}
	if pushed, err := isPushed(ctx, g, remote, origin.Commit); err != nil {
		return Origin{}, "", fmt.Errorf("cannot read the remote %s: check that git fetch %[1]s works without a prompt: %s", remote, strings.ReplaceAll(err.Error(), address, origin.URL))
	} else if !pushed {
		return Origin{}, "", sdk.Invalidf("workers start from HEAD (%.12s), which is not on the remote %s: run git push %[2]s HEAD", origin.Commit, remote)
	}
	return origin, notice, nil
}

func chooseRemote(ctx context.Context, g gitcmd.Git) (string, error) {
	listed, err := g.Text(ctx, "remote")
	if err != nil {
		return "", err
	}
	remotes := strings.Fields(listed)
	// Either fails if there is no branch, or if it has no upstream.
	branch, _ := g.Text(ctx, "branch", "--show-current")
	upstream, _ := g.Text(ctx, "config", "--get", "branch."+branch+".remote")
	switch {
	case slices.Contains(remotes, upstream):
		return upstream, nil
	case slices.Contains(remotes, "origin"):
		return "origin", nil
	case len(remotes) == 1:
		return remotes[0], nil
	case len(remotes) == 0:
		return "", sdk.Invalidf("workers take the files from a git remote, and %s has none: run git remote add origin URL, then git push -u origin HEAD", g.Dir)
	}
	return "", sdk.Invalidf("%s has the remotes %s: choose the one that the workers share, with git push -u REMOTE HEAD", g.Dir, strings.Join(remotes, ", "))
}

// shareable returns an address that holds no secret and means the same outside top.
func shareable(address, top string) string {
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		if scheme == "file" {
			return address
		}
		// An @ in a password may be unescaped, so net/url cannot be used.
		host, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndex(host, "@"); at >= 0 {
			user, _, _ := strings.Cut(host[:at], ":")
			if rest = rest[at+1:]; strings.Contains(scheme, "ssh") { // elsewhere the user may be a token
				rest = user + "@" + rest
			}
		}
		rest, _, _ = strings.Cut(rest, "?")
		return scheme + "://" + rest
	}
	host, _, hasColon := strings.Cut(address, ":")
	if hasColon && !strings.Contains(host, "/") || filepath.IsAbs(address) || strings.HasPrefix(address, "~") {
		return address
	}
	return filepath.Join(top, address)
}

func checkFiles(ctx context.Context, g gitcmd.Git, root string) (notice string, err error) {
	if root != "" {
		if err := g.Run(ctx, "check-ignore", "--quiet", "./"+root); err == nil {
			return "", sdk.Invalidf("the repository %s ignores %s, so workers would neither see its files nor bring changes back: run git init there, or stop ignoring it", g.Dir, root)
		} else if !gitcmd.AnsweredNo(err) {
			return "", err
		}
	}
	// Its content travels by a hook, so a tree would get pointers to nothing.
	if large, err := g.List(ctx, "ls-files", "-z", ":(attr:filter=lfs)"); err != nil {
		return "", err
	} else if len(large) > 0 {
		return "", sdk.Invalidf("workers cannot carry files that Git LFS keeps, such as %q: run this workflow without --on", large[0])
	}
	entries, err := g.List(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty")
	if err != nil {
		return "", err
	}
	var changed, untracked []string
	for _, entry := range entries {
		if name, is := strings.CutPrefix(entry, "?? "); is {
			untracked = append(untracked, name)
		} else {
			changed = append(changed, entry[len("XY "):])
		}
	}
	if len(changed) > 0 {
		return "", sdk.Invalidf("workers would not see the uncommitted changes to %s: run git commit and git push, or git stash", gitcmd.NamePaths(changed))
	}
	if len(untracked) > 0 {
		notice = "Workers will not see what git does not track: " + gitcmd.NamePaths(untracked)
	}
	return notice, nil
}

// checkStart asks the commit, since git status is silent about a folder that is empty or ignored.
func checkStart(ctx context.Context, g gitcmd.Git, commit, dir string) error {
	if dir == "." {
		return nil
	}
	var kind strings.Builder
	err := g.Stream(ctx, strings.NewReader(commit+":"+dir+"\n"), &kind, "cat-file", "--batch-check=%(objecttype)", "--follow-symlinks")
	if err != nil || kind.String() == "tree\n" {
		return err
	}
	return sdk.Invalidf("the run starts in %q, where git tracks no file, so workers would not have that folder: commit a file in it and push, or start from a folder that has one", dir)
}

// isPushed asks the remote itself, since the refs that track it may be stale.
func isPushed(ctx context.Context, g gitcmd.Git, remote, commit string) (bool, error) {
	listed, err := g.Text(ctx, "ls-remote", "--heads", "--tags", "--", remote)
	if err != nil || listed == "" {
		return false, err
	}
	var tips []string
	for line := range strings.Lines(listed) {
		id, _, _ := strings.Cut(line, "\t")
		tips = append(tips, id)
	}
	reached := func() (bool, error) {
		var beyond strings.Builder
		err := g.Stream(ctx, strings.NewReader("^"+strings.Join(tips, "\n^")+"\n"), &beyond, "rev-list", "-1", "--ignore-missing", "--stdin", commit, "--")
		return beyond.Len() == 0, err
	}
	if pushed, err := reached(); err != nil || pushed {
		return pushed, err
	}
	// Others may have pushed on top of it.
	if err := fetch(ctx, g, remote, tips...); err != nil {
		return false, err
	}
	return reached()
}
