package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/maestro-workflows/maestro/core/eval/source"
	"github.com/maestro-workflows/maestro/core/workflow"
	"github.com/maestro-workflows/maestro/internal/disk"
)

// Formatted is a file that was not in the standard layout, or could not be put in it.
type Formatted struct {
	File string
	Err  error
}

// FormatFiles lays out the named files, and Maestro's own in and below the
// named folders. Unless write is set, it only reports what would change.
func (s *Service) FormatFiles(ctx context.Context, paths []string, write bool) ([]Formatted, error) {
	var results []Formatted
	seen := map[string]bool{}
	for _, given := range paths {
		top, err := filepath.EvalSymlinks(s.absolute(given))
		if err != nil {
			results = append(results, Formatted{given, invalidf("cannot read %s: %w", given, reason(err))})
			continue
		}
		err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			name := filepath.Join(given, strings.TrimPrefix(path, top))
			switch found := path != top; {
			case found && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
				if entry.IsDir() {
					return filepath.SkipDir
				}
			case err != nil:
				results = append(results, Formatted{name, invalidf("cannot read %s: %w", name, reason(err))})
			case entry.IsDir() || found && filepath.Ext(path) != ".hcl":
			default:
				target, _ := filepath.EvalSymlinks(path)
				if info, err := os.Stat(target); seen[target] || found && (err != nil || !info.Mode().IsRegular()) {
					break
				}
				seen[target] = true
				if changed, err := s.formatFile(name, target, found, write); changed || err != nil {
					results = append(results, Formatted{name, err})
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return results, err
		}
	}
	return results, nil
}

func (s *Service) formatFile(name, path string, onlyOurs, write bool) (changed bool, err error) {
	raw, err := workflow.ReadFile(path)
	if err != nil {
		return false, invalidf("cannot read %s: %w", name, reason(err))
	}
	if onlyOurs && isForeign(name, raw) {
		return false, nil
	}
	formatted, err := s.Format(name, raw)
	if err != nil || bytes.Equal(raw, formatted) {
		return false, err
	}
	if write {
		if err := disk.Replace(path, formatted); err != nil {
			return false, fmt.Errorf("cannot write %s: %w", name, reason(err))
		}
	}
	return true, nil
}

// reason leaves out the path, which the message has in the user's own words.
func reason(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

var blockHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^([ \t]*)([\w-]+)(?:[ \t]*"[^"\n]*"|[ \t]+[\w-]+)*[ \t]*\{`)
})

// isForeign reports whether a file has blocks, but none that a workflow would.
// It does not parse, since a broken file must be told apart too.
func isForeign(name string, raw []byte) bool {
	if filepath.Base(name) == workflow.ConfigName || strings.HasSuffix(name, testSuffix) {
		return false
	}
	headers := blockHeader().FindAllSubmatch(source.Decode(raw), -1)
	return len(headers) > 0 && !slices.ContainsFunc(headers, func(header [][]byte) bool {
		outermost := len(header[1]) <= len(headers[0][1])
		return outermost && slices.Contains([]string{"step", "input", "agent"}, string(header[2]))
	})
}

// Format returns a file's bytes in the standard layout. Only the spaces between tokens change.
func (s *Service) Format(name string, raw []byte) ([]byte, error) {
	loader := &workflow.Loader{Dir: s.Dir, Read: func(string) ([]byte, error) { return raw, nil }}
	if _, _ = loader.Parse(s.absolute(name)); loader.Err() != nil { // this Read cannot fail
		return nil, invalid(loader.Err())
	}
	text, encoder := source.Decode(raw), source.EncodingOf(raw).NewEncoder()
	laidOut := hclwrite.Format(text)
	if back, _ := encoder.Bytes(text); !bytes.Equal(back, raw) || !sameTokens(text, laidOut) {
		return nil, invalidf("%s is left as it is, since formatting would change more than its spacing", name)
	}
	return encoder.Bytes(laidOut)
}

func sameTokens(before, after []byte) bool {
	if bytes.Equal(before, after) {
		return true
	}
	old, _ := hclsyntax.LexConfig(before, "", hcl.InitialPos)
	now, _ := hclsyntax.LexConfig(after, "", hcl.InitialPos)
	return slices.EqualFunc(old, now, func(a, b hclsyntax.Token) bool { return a.Type == b.Type && bytes.Equal(a.Bytes, b.Bytes) })
}
