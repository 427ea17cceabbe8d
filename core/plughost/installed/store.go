package installed

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/maestro-workflows/maestro/internal/disk"
)

// Store is what one user has installed, as one project sees it.
//
//	HASH/plugin       the file, read-only
//	HASH/consent/KEY  one for each project and source that it was installed for
//	built/KEY         the hash that a pinned source compiled to here
//	dev/KEY           a path that is trusted whatever it holds
//	sums/KEY          a file's hash, while the file stays as it was
//
// A program starts from the store's copy, so that nothing which can write to
// the project can swap it between the check and the start.
type Store struct {
	// Dir is in the user's config folder. If it is empty, nothing is installed.
	Dir string
	// Root is the project's folder.
	Root string
}

// The reasons why a plugin cannot be used.
var (
	ErrNotInstalled = errors.New("it is not installed on this machine")
	ErrChanged      = errors.New("it has changed since it was installed")
	ErrDamaged      = errors.New("its installed copy has changed")
)

// Locate returns the file to run for an entry, and its hash, if the user has agreed to it.
func (s Store) Locate(e *Entry) (path, hash string, err error) {
	local, want := e.LocalFile(s.Root), s.Hash(e)
	if s.IsDev(e) {
		hash, err = s.sum(local)
		return local, hash, err
	}
	if local != "" && want != "" {
		switch got, err := s.sum(local); {
		case err == nil && got != want:
			return "", "", ErrChanged
		case err == nil && e.Kind == WASM:
			return local, want, nil
		}
	}
	if !s.HasConsent(want) {
		return "", "", ErrNotInstalled
	}
	if got, err := s.sum(s.file(want)); err != nil || got != want {
		return "", "", ErrDamaged
	}
	return s.file(want), want, nil
}

// Hash returns the hash that an entry's file must have on this machine, or "".
func (s Store) Hash(e *Entry) string {
	if hash := s.read("built", buildKey(e)); e.Built && hash != "" {
		return hash
	}
	return e.SHA256[e.Kind.Platform()]
}

// HasConsent reports whether the user has agreed to the file with this hash.
func (s Store) HasConsent(hash string) bool {
	if s.Dir == "" || hash == "" {
		return false
	}
	given, _ := os.ReadDir(filepath.Join(s.Dir, hash, "consent"))
	return len(given) > 0
}

// Add moves a file from within s.Dir to its place, and records the user's consent to it.
func (s Store) Add(e *Entry, file, hash string) error {
	if err := os.MkdirAll(filepath.Dir(s.file(hash)), 0o700); err != nil {
		return err
	}
	if got, _ := Sum(s.file(hash)); got != hash {
		if err := errors.Join(disk.Remove(s.file(hash)), os.Rename(file, s.file(hash))); err != nil {
			return err
		}
	}
	if e.Built {
		if err := s.write("built", buildKey(e), hash); err != nil {
			return err
		}
	}
	return s.write(filepath.Join(hash, "consent"), key(s.Root, e.Source), s.Root+"\n"+e.Source+"\n")
}

// Remove takes back this project's consent to all that a source has given,
// and deletes the files that no other project has installed.
func (s Store) Remove(e *Entry) error {
	folders, _ := os.ReadDir(s.Dir)
	err := s.SetDev(e, false)
	for _, folder := range folders {
		hash := folder.Name()
		if os.Remove(filepath.Join(s.Dir, hash, "consent", key(s.Root, e.Source))) == nil && !s.HasConsent(hash) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, hash)))
		}
	}
	return err
}

// IsDev reports whether the user trusts whatever is at the entry's path. Trust
// in a module does not carry over to a program there.
func (s Store) IsDev(e *Entry) bool { return s.read("dev", s.devKey(e)) == string(e.Kind) }

// SetDev gives or takes back that trust, for an entry with a [Entry.LocalFile].
func (s Store) SetDev(e *Entry, trusted bool) error {
	if trusted {
		return s.write("dev", s.devKey(e), string(e.Kind))
	}
	return disk.Remove(filepath.Join(s.Dir, "dev", s.devKey(e)))
}

func (s Store) devKey(e *Entry) string { return key(e.LocalFile(s.Root)) }

func (s Store) file(hash string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(s.Dir, hash, "plugin.exe")
	}
	return filepath.Join(s.Dir, hash, "plugin")
}

func (s Store) read(folder, name string) string {
	if s.Dir == "" {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(s.Dir, folder, name))
	return string(text)
}

func (s Store) write(folder, name, text string) error {
	if err := os.MkdirAll(filepath.Join(s.Dir, folder), 0o700); err != nil {
		return err
	}
	return disk.Replace(filepath.Join(s.Dir, folder, name), []byte(text))
}

func buildKey(e *Entry) string {
	platform := e.Kind.Platform()
	return key(e.Source, e.Commit, e.Digest, e.Archive[platform], platform)
}

func key(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
