package blob

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/maestro-workflows/maestro/internal/disk"
)

// folder must exist already, so that a share that is not mounted is an error.
// Its own mode says who may read it.
type folder string

func openFolder(path string) (folder, error) {
	if !filepath.IsAbs(path) {
		return "", errors.New("it must be a folder's absolute path, or s3://BUCKET/PREFIX")
	}
	return folder(path), nil
}

func (f folder) get(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(f), name))
}

func (f folder) put(_ context.Context, name string, data []byte) error {
	path := filepath.Join(string(f), name)
	err := os.Mkdir(filepath.Dir(path), 0o777)
	if err == nil {
		err = disk.Sync(string(f))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return disk.Write(path, data, 0o666)
}
