package store

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"testing"
)

func TestRemovedRunIsUnseenAtOnceAndReclaimedByTheNextProcess(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func() *operations {
		opened, err := openDB()
		must(err)
		return &operations{shared: &shared{db: opened}}
	}
	large := func(fill string) []byte { return bytes.Repeat([]byte(fill), maxInlineBytes+1) }
	t.Chdir(t.TempDir())
	must(Folder(".").create())
	o := open()
	for _, run := range []string{"gone", "kept"} {
		spent := map[string]float64{"2026-01-01": 1, "2026-01-02": 2}
		must(o.Append(Batch{Run: run, Records: large("r"), Summary: large("a"), Spent: spent}, nil))
		must(o.Append(Batch{Run: run, Number: 1, Records: []byte("r"), Summary: large("b")}, nil))
		must(o.Send(Signal{run, Entry{"1", []byte("cancel")}}, nil))
	}
	must(o.Remember(Batch{Run: "gone", Records: large("s")}, nil))
	must(o.Remove([]Removal{{Run: "gone"}}, nil))
	must(o.db.badger.Close())

	o = open()
	defer o.db.badger.Close()
	want := func(count int, list func(Query, *Page) error, run string) {
		t.Helper()
		var page Page
		if must(list(Query{Run: run, Limit: pageSize}, &page)); len(page.Entries) != count {
			t.Errorf("%d entries, want %d", len(page.Entries), count)
		}
	}
	want(1, o.Recent, "")
	want(0, o.Find, "gone")
	if o.Journal(Query{Run: "gone"}, &Page{}) == nil {
		t.Error("a removed run could still be resumed")
	}

	must(o.Reclaim("2026-01-02", nil))
	must(o.Compact(false, nil))
	want(0, o.Journal, "gone")
	want(0, o.Receive, "gone")
	want(2, o.Journal, "kept")
	want(1, o.Receive, "kept")
	want(1, o.Recent, "")
	want(1, o.Session, "gone")
	if files, _ := os.ReadDir(blobsName); len(files) != 3 {
		t.Errorf("%d large values, want one each of the kept journal, its last summary and the session", len(files))
	}
	for day, usd := range map[string]float64{"2026-01-01": 0, "2026-01-02": 4} {
		var total float64
		if must(o.Spent(day, &total)); total != usd {
			t.Errorf("$%v on %s, want $%v", total, day, usd)
		}
	}
}

func TestALargeDatabaseIsRewrittenOnlyOnceThatPays(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(t.TempDir())
	must(Folder(".").create())
	d, err := openDB()
	must(err)
	defer d.badger.Close()
	o := &operations{shared: &shared{db: d}}
	const runs = 200
	for run := range runs {
		must(o.Append(Batch{Run: strconv.Itoa(run), Records: make([]byte, maxInlineBytes), Announce: true, Spent: map[string]float64{"2026-01-01": 1}}, nil))
	}
	next := 0
	prune := func(count int, named bool) (tables []uint64, size int) {
		for range count {
			must(o.Remove([]Removal{{Run: strconv.Itoa(next)}}, nil))
			next++
		}
		must(errors.Join(o.Reclaim("2026-01-01", nil), o.Compact(named, nil)))
		for _, table := range d.badger.Tables() {
			tables, size = append(tables, table.ID), size+int(table.OnDiskSize)
		}
		return tables, size
	}
	first, whole := prune(1, true)
	if tables, _ := prune(runs/5, false); !slices.Equal(tables, first) {
		t.Errorf("a fifth is dead, and the tables %v became %v", first, tables)
	}
	if _, size := prune(runs/10, false); size > whole*3/4 {
		t.Errorf("with the next tenth, %d of %d bytes are left", size, whole)
	}

	// Of all that went, the feed and the ledger each keep one entry.
	var total float64
	must(o.Spent("2026-01-01", &total))
	for _, prefix := range []string{changeKeys, ledgerKeys} {
		if page, err := d.scan(prefix, "", pageSize); err != nil || len(page.Entries) != runs-next+1 || total != runs {
			t.Errorf("%s has %d entries for %d runs, which have spent $%v: %v", prefix, len(page.Entries), runs-next, total, err)
		}
	}
}
