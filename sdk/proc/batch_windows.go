package proc

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// checkBatch refuses what would become code. Windows hands the arguments of a
// batch file, such as npm.cmd, to cmd.exe, against which no quoting holds.
func checkBatch(cmd *exec.Cmd) error {
	path := cmd.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(cmd.Dir, path)
	}
	if found, _ := exec.LookPath(path); found != "" {
		path = found // with the extension that the start will add
	}
	switch strings.ToLower(filepath.Ext(strings.TrimRight(path, ". "))) {
	case ".bat", ".cmd":
		for i, arg := range cmd.Args[1:] {
			if at := strings.IndexAny(arg, "&|<>^%!\r\n"); at >= 0 {
				return fmt.Errorf("it is a batch file, in which the %q of argument %d would be code: pass that text through stdin or a variable", arg[at], i+1)
			}
		}
	}
	return nil
}
