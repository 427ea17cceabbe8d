// Package disk has the file operations that package os lacks: above all, writes
// that leave the old content or the new, whenever they are stopped.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Exists does not follow a link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Remove takes a file that is missing for one that is removed.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveTree also removes read-only folders, which some build tools leave.
func RemoveTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what stays in its way
		}
		return nil
	})
	return os.RemoveAll(root)
}
