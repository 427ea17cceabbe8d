package store

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

func exchangeKey(number int) string { return fmt.Sprintf("%010d", number) }

// Session yields a session's exchanges, in order, from the one with this number.
func (c *Client) Session(id string, from int) iter.Seq2[Entry, error] {
	return c.pages("Session", Query{Run: id, From: exchangeKey(from)})
}

// SessionEnd returns the number after that of a session's last exchange, or 0.
func (c *Client) SessionEnd(id string) (end int, err error) {
	if c.Exists() {
		err = c.call("SessionEnd", id, &end)
	}
	return end, err
}

// Remember stores a session's exchange under its number. It and Forget are only
// for the holder of the session's lock.
func (c *Client) Remember(id string, number int, exchange []byte) error {
	return c.call("Remember", Batch{Run: id, Number: number, Records: exchange}, new(bool))
}

// Forget deletes a session's exchanges before a number.
func (c *Client) Forget(id string, before int) error {
	return c.call("Forget", Batch{Run: id, Number: before}, new(bool))
}

// Sessions yields the id of each session that has exchanges, with no value.
func (c *Client) Sessions() iter.Seq2[Entry, error] { return c.pages("Sessions", Query{}) }

func (o *operations) Sessions(query Query, page *Page) error {
	return o.db.view(func(txn *badger.Txn) error {
		entries := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(sessionKeys)})
		defer entries.Close()
		for entries.Seek([]byte(sessionKeys + query.From)); entries.Valid(); {
			id, _, _ := strings.Cut(string(entries.Item().Key()[len(sessionKeys):]), "/")
			if len(page.Entries) == pageSize {
				page.Next = id
				break
			}
			page.Entries = append(page.Entries, Entry{Key: id})
			entries.Seek([]byte(sessionKeys + id + "/\xff"))
		}
		return nil
	})
}

// Session lists the exchanges of the session with the id query.Run.
func (o *operations) Session(query Query, page *Page) (err error) {
	*page, err = o.db.scan(sessionKeys+query.Run+"/", query.From, pageSize)
	return err
}

func (o *operations) SessionEnd(id string, end *int) error {
	last, err := o.db.last(sessionKeys + id + "/")
	if number, missing := strconv.Atoi(last); missing == nil {
		*end = number + 1
	}
	return err
}

// Remember stores an exchange of the session with the id batch.Run.
func (o *operations) Remember(batch Batch, _ *bool) error {
	return o.db.write(change{key: sessionKeys + batch.Run + "/" + exchangeKey(batch.Number), value: batch.Records})
}

func (o *operations) Forget(batch Batch, _ *bool) error {
	prefix := sessionKeys + batch.Run + "/"
	end := prefix + exchangeKey(batch.Number)
	return o.db.erase(func(item *badger.Item) bool { return string(item.Key()) < end }, prefix)
}
