package blob

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/testenv"
)

// noise does not compress to under half of its length.
func noise(bytes int) string {
	data := make([]byte, bytes/2)
	_, _ = rand.Read(data)
	return fmt.Sprintf("%x", data)
}

func open(t *testing.T, location string) *Store {
	t.Helper()
	store, err := Open(location, "7f3a9c21e0b4")
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

// tryShelf uses a store whose blobs appear as files in dir.
func tryShelf(t *testing.T, store *Store, dir string) {
	t.Helper()
	var large Parcel
	for _, size := range []int{0, MaxInline / 2, 3 * MaxInline, 20 << 20} {
		value, back := noise(size), "unset"
		parcel, err := store.Pack(t.Context(), value)
		if err == nil {
			err = store.Unpack(t.Context(), parcel, &back)
		}
		if err != nil || back != value {
			t.Fatalf("%d bytes came back as %d (%v)", size, len(back), err)
		}
		if len(parcel.Data) > MaxInline || (parcel.Blob != "") != (size > MaxInline) {
			t.Errorf("%d bytes gave a parcel with %d of its own and the blob %q", size, len(parcel.Data), parcel.Blob)
		}
		if size == 3*MaxInline {
			large = parcel
		}
	}
	path := filepath.Join(dir, store.run, large.Blob)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	data[len(data)/2]++
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	wantError(t, store.Unpack(t.Context(), large, new(string)), "is damaged")
	wantError(t, store.Unpack(t.Context(), Parcel{Blob: strings.Repeat("0", 64)}, new(string)), "MAESTRO_BLOBS")
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	tryShelf(t, open(t, dir), dir)

	_, err := open(t, filepath.Join(dir, "unmounted")).Shelve(t.Context(), "x")
	wantError(t, err, "unmounted")
	_, err = Open("relative", "run")
	wantError(t, err, "absolute path")
}

func TestBucket(t *testing.T) {
	rclone, dir := testenv.Program(t, "rclone"), t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	server := exec.CommandContext(t.Context(), rclone, "serve", "s3", dir, "--addr", address, "--auth-key", "dummy-id,dummy-secret")
	server.Env = []string{"HOME=" + t.TempDir()}
	for _, err := range []error{listener.Close(), os.Mkdir(filepath.Join(dir, "work"), 0o700), server.Start()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			break
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": "http://" + address, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret", "AWS_SESSION_TOKEN": "",
	} {
		t.Setenv(name, value)
	}
	tryShelf(t, open(t, "s3://work/team/runs"), filepath.Join(dir, "work", "team", "runs"))

	t.Setenv("AWS_ENDPOINT_URL_S3", "http://"+address+"/") // another client
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	_, err = open(t, "s3://work").Shelve(t.Context(), "x")
	wantError(t, err, "writing to the blob store s3://work")
}
