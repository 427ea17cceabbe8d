package rest

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/sdk"
)

// findToken also returns where the owner finds it.
func findToken(setup sdk.ChannelSetup, s settings) (token, place string, err error) {
	if token = strings.TrimSpace(s.Token); token != "" {
		return token, "the channel's block", nil
	}
	if token = strings.TrimSpace(setup.Secrets[tokenVariable]); token != "" {
		return token, tokenVariable, nil
	}
	place = filepath.Join(setup.Root, ".maestro", "tokens", setup.Name)
	if token = privateText(place); token != "" {
		return token, place, nil
	}
	token = rand.Text()
	if err := writeToken(place, token); err != nil {
		return "", "", fmt.Errorf("keeping a token: %w; make that writable, or set %s", err, tokenVariable)
	}
	return token, place, nil
}

// privateText is empty for a file that others can read, as is one that came with a clone.
func privateText(path string) string {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o077 != 0 && runtime.GOOS != "windows" {
		return ""
	}
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

func writeToken(path, token string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(dir, ".gitignore"), "*"); err != nil {
		return err
	}
	return replaceFile(path, token)
}

// replaceFile keeps neither the mode of the old file, nor its target if it is a link.
func replaceFile(path, line string) error {
	if err := disk.Remove(path); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(line+"\n"), 0o600)
}
