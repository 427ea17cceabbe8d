package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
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
		err = syncDir(string(f))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.Create(path + "." + rand.Text())
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
