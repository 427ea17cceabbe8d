package acp

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/maestro-workflows/maestro/sdk"
)

const (
	maxFileBytes = 16 << 20
	codeInternal = -32603
)

func (c *client) readFile(asked protocol.ReadTextFileRequest) (any, *protocol.RequestError) {
	var data []byte
	failure := c.withFile("read", asked.Path, func(root *os.Root, rel string) (err error) {
		if data, err = root.ReadFile(rel); err == nil && !utf8.Valid(data) {
			err = fmt.Errorf("%s is not UTF-8 text", asked.Path) // an edit would write it back spoiled
		}
		return err
	})
	// Gemini CLI reads a file before it creates it, and gives up on any error.
	if failure != nil && failure.Code == codeNotFound && c.says("gemini-cli") {
		failure = nil
	}
	if asked.Line != nil {
		data = data[lengthOfLines(data, *asked.Line-1):]
	}
	if asked.Limit != nil {
		data = data[:lengthOfLines(data, *asked.Limit)]
	}
	return protocol.ReadTextFileResponse{Content: string(data)}, failure
}

// lengthOfLines is that of the first count lines, or of all if there are fewer.
func lengthOfLines(text []byte, count int64) (length int) {
	for line := range bytes.Lines(text) {
		if count <= 0 {
			break
		}
		length, count = length+len(line), count-1
	}
	return length
}

func (c *client) writeFile(asked protocol.WriteTextFileRequest) (any, *protocol.RequestError) {
	return protocol.WriteTextFileResponse{}, c.withFile("edit", asked.Path, func(root *os.Root, rel string) error {
		if err := root.MkdirAll(filepath.Dir(rel), 0o777); err != nil {
			return err
		}
		return root.WriteFile(rel, []byte(asked.Content), 0o666)
	})
}

// withFile calls use if a tool call of that kind would be allowed on path.
func (c *client) withFile(kind, path string, use func(root *os.Root, rel string) error) *protocol.RequestError {
	err := c.report.Judge(kind, encode(arguments{Paths: []string{path}}))
	if err == nil {
		err = c.inRoot(kind, path, use)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return &protocol.RequestError{Code: codeNotFound, Message: "Resource not found: " + path}
	case sdk.AsError(err).Denied:
		c.report.Denied(kind, err)
	}
	return &protocol.RequestError{Code: codeInternal, Message: err.Error()}
}

func (c *client) inRoot(kind, path string, use func(root *os.Root, rel string) error) error {
	if c.interrupted {
		return errors.New("the task is over")
	}
	allowed := c.job.Fence.Read
	if kind == "edit" {
		allowed = c.job.Fence.Write
	}
	rel, err := allowed(path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(c.job.Fence.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Stat(rel); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxFileBytes>>20)
	}
	return use(root, rel)
}
