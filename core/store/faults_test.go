//go:build linux || darwin

package store

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

func mustOpen(t *testing.T) *db {
	t.Helper()
	if err := Folder(".").prepare(); err != nil {
		t.Fatal(err)
	}
	d, err := openDB()
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %q in it", err, part)
	}
}

func TestAWriteBeyondBadgersTransactionIsStoredOrRefusedWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	d := mustOpen(t)
	defer d.close()
	changes := func(count, size int) (all []change) {
		for i := range count {
			all = append(all, change{key: fmt.Sprint(valueKeys, count, "/", i), value: bytes.Repeat([]byte("v"), size)})
		}
		return all
	}
	succeed(t, d.write(changes(20, 100_000)...))
	if page, err := d.scan(valueKeys+"20/", "", pageSize); err != nil || len(page.Entries) != 20 || len(page.Entries[19].Value) != 100_000 {
		t.Errorf("%d entries came back: %v", len(page.Entries), err)
	}
	wantError(t, d.write(changes(20_000, 1)...), "store them in parts")
	if rest, err := d.last(valueKeys + "20000/"); rest != "" || err != nil {
		t.Errorf("a part of the refused write was made: %q, %v", rest, err)
	}
	succeed(t, d.write(changes(1, 1)...), d.tally.compare(d.get))
}

// The manifest's size is not known after a kill, and the last commit is there.
func TestALaterCommitHidesNoLostTable(t *testing.T) {
	t.Chdir(t.TempDir())
	d := mustOpen(t)
	empty, err := os.ReadFile(manifestPath())
	succeed(t, err, d.write(change{key: "early", value: []byte("v")}), d.close())
	d = mustOpen(t)
	defer d.close()
	succeed(t, d.write(change{key: "late", value: []byte("v")}))
	killed := filepath.Join(t.TempDir(), "killed")
	succeed(t, os.CopyFS(killed, os.DirFS(".")), os.WriteFile(filepath.Join(killed, manifestPath()), empty, 0o600))
	back, _ := os.Getwd()
	succeed(t, os.Chdir(killed))
	defer os.Chdir(back) //nolint:errcheck // it has just been there
	_, err = openDB()
	wantError(t, err, "has lost writes")
}

func TestNoTableIsDeletedForAManifestThatIsShortOrGone(t *testing.T) {
	t.Chdir(t.TempDir())
	d := mustOpen(t)
	succeed(t, d.write(change{key: "key", value: []byte("v")}), d.close())
	whole, err := os.ReadFile(manifestPath())
	succeed(t, err, os.Truncate(manifestPath(), int64(len(whole)-1)))
	_, err = openDB()
	wantError(t, err, "bytes left of")
	succeed(t, os.Remove(manifestPath()))
	_, err = openDB()
	wantError(t, err, "MANIFEST is missing")

	succeed(t, os.WriteFile(manifestPath(), whole, 0o600))
	d = mustOpen(t)
	defer d.close()
	if value, err := d.get("key"); string(value) != "v" {
		t.Errorf("with its manifest back, the database has %q: %v", value, err)
	}
}

func TestATableThatWentBadAtRestIsFoundWithinADay(t *testing.T) {
	t.Chdir(t.TempDir())
	d := mustOpen(t)
	succeed(t, d.write(change{key: "key", value: []byte("the value")}), d.close())
	d = mustOpen(t)
	d.tally.verified -= int64(verifyAllEvery.Seconds()) + 1
	succeed(t, d.close())
	path := filepath.Join(dbName, "000001.sst")
	data, err := os.ReadFile(path)
	succeed(t, err, os.WriteFile(path, bytes.Replace(data, []byte("the value"), []byte("the valve"), 1), 0o600),
		os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	_, err = openDB()
	wantError(t, err, "000001.sst does not match its checksums")
}

func TestASilentStoreProcessIsGivenUpOn(t *testing.T) {
	t.Chdir(t.TempDir())
	listener, err := net.Listen("unix", socketName)
	succeed(t, err)
	defer listener.Close()
	usual := lookEvery
	lookEvery = time.Millisecond
	defer func() { lookEvery = usual }()
	client := NewClient(".", nil)
	defer client.Close()
	for range 2 {
		wantError(t, client.Append(Batch{Records: make([]byte, 1<<20)}), "has not answered for a minute")
	}
}

// A clock that was ahead has left stamps of the future, and a cursor among them.
func TestPruningUnderAWrongClockLosesNoNewsAndNoSpending(t *testing.T) {
	t.Chdir(t.TempDir())
	o := &operations{shared: &shared{db: mustOpen(t)}}
	o.db.stamp = time.Now().AddDate(1, 0, 0).UnixMicro()
	var feed Feed
	succeed(t, o.Append(Batch{Run: "old", Records: []byte("r"), Announce: true, Spent: map[string]float64{"2026-01-02": 3}}, nil),
		o.Changes(Query{From: sdk.FromNow}, &feed), o.Remove([]Removal{{Run: "old"}}, nil), o.Reclaim("2027-01-02", nil), o.db.close())

	o = &operations{shared: &shared{db: mustOpen(t)}}
	defer o.db.close()
	var spent float64
	succeed(t, o.Append(Batch{Run: "new", Records: []byte("r"), Announce: true}, nil), o.Changes(Query{From: feed.Cursor}, &feed), o.Spent("2026-01-02", &spent))
	if n := len(feed.Entries); n == 0 || feed.Entries[n-1].Key != "new" || spent != 3 {
		t.Errorf("the feed has %v, and the day's spending is $%v", feed.Entries, spent)
	}
}
