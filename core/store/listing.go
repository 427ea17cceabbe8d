package store

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

// Clue has texts of which a summary must hold one. A listing may leave out the
// summaries that lack one of its clues, and is far quicker for it if most do.
type Clue []string

// Recent yields every run's id and summary, newest first.
func (c *Client) Recent(clues ...Clue) iter.Seq2[Entry, error] { return c.recentFrom("", clues) }

// Earlier yields what [Client.Recent] has after a run, which need not be stored any more.
func (c *Client) Earlier(run string, started int64, clues ...Clue) iter.Seq2[Entry, error] {
	return c.recentFrom(strings.TrimPrefix(recencyKey(run, started), recencyKeys)+"\x00", clues)
}

func (c *Client) recentFrom(key string, clues []Clue) iter.Seq2[Entry, error] {
	const firstPage = 32
	return c.pages("Recent", Query{From: key, Limit: firstPage, Clues: clues})
}

// Summaries yields every run's id and summary, in the order that is quickest to read.
func (c *Client) Summaries() iter.Seq2[Entry, error] { return c.pages("Summaries", Query{}) }

// Summaries lists them by id.
func (o *operations) Summaries(query Query, page *Page) (err error) {
	*page, err = o.db.scan(summaryKeys, query.From, pageSize)
	return err
}

// Recent lists summaries, newest first.
func (o *operations) Recent(query Query, page *Page) (err error) {
	// Sifting reads all runs. Most listings end among the newest, and none sifts twice.
	const siftedPage = 4
	var keep func(key []byte) bool
	if len(query.Clues) > 0 && query.Pages == siftedPage {
		ids, err := o.db.sift(query.Clues)
		switch {
		case errors.Is(err, errCommon):
		case err != nil || len(ids) == 0:
			return err
		default:
			query.Limit = len(ids) // which makes this page the last
			keep = func(key []byte) bool { return ids[string(key[bytes.LastIndexByte(key, '/')+1:])] }
		}
	}
	if *page, err = o.db.scanSome(recencyKeys, query.From, query.Limit, keep); err != nil {
		return err
	}
	for i := range page.Entries {
		entry := &page.Entries[i]
		entry.Key = string(entry.Value)
		if entry.Value, err = o.db.get(summaryKeys + entry.Key); err != nil {
			return err
		}
	}
	page.Entries = slices.DeleteFunc(page.Entries, func(e Entry) bool { return e.Value == nil }) // removed meanwhile
	return nil
}

var errCommon = errors.New("too many summaries have the clues")

// sift returns the runs whose summaries may have the clues. In the order of their
// ids, they cost a tenth as much to read. It gives up with errCommon
// if they are many, or too large for one page. Ids are random, which makes the first ones a fair sample.
func (d *db) sift(clues []Clue) (map[string]bool, error) {
	const sample, common, maxBytes = 64, 16, 8 * maxPageBytes
	ids, seen, size := map[string]bool{}, 0, 0
	return ids, d.each(summaryKeys, func(item *badger.Item) error {
		if seen++; size > maxBytes || len(ids) > sample && len(ids)*common > seen {
			return errCommon
		}
		return item.Value(func(summary []byte) error {
			lacks := func(clue Clue) bool {
				return !slices.ContainsFunc(clue, func(text string) bool { return bytes.Contains(summary, []byte(text)) })
			}
			switch {
			case item.UserMeta() == inBlob:
				size += maxInlineBytes // at least
			case slices.ContainsFunc(clues, lacks):
				return nil
			}
			ids[string(item.Key()[len(summaryKeys):])], size = true, size+len(summary)
			return nil
		})
	})
}
