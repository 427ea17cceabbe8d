package store

import (
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Spent returns the dollars that the project's runs have put on an account.
func (c *Client) Spent(account string) (total float64, err error) {
	err = c.call("Spent", account, &total)
	return total, err
}

// ledger keeps the totals that were asked for, since each model call asks again.
type ledger struct {
	mu       sync.Mutex
	accounts map[string]*account
}

type account struct {
	total float64
	byRun map[string]float64
}

func (a *account) set(run string, usd float64) {
	a.total, a.byRun[run] = a.total+usd-a.byRun[run], usd
}

func (l *ledger) note(batch Batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, usd := range batch.Spent {
		if a := l.accounts[name]; a != nil {
			a.set(batch.Run, usd)
		}
	}
}

func (o *operations) Spent(name string, total *float64) error {
	l := &o.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts[name] == nil {
		a := &account{byRun: map[string]float64{}}
		for from, more := "", true; more; {
			page, err := o.db.scan(ledgerKeys+name+"/", from, pageSize)
			if err != nil {
				return err
			}
			for _, entry := range page.Entries {
				a.set(entry.Key, dollars(entry.Value))
			}
			from, more = page.Next, page.Next != ""
		}
		if l.accounts == nil {
			l.accounts = map[string]*account{}
		}
		day := name[:min(len(name), len(time.DateOnly))]
		maps.DeleteFunc(l.accounts, func(other string, _ *account) bool { return other < day })
		l.accounts[name] = a
	}
	*total = l.accounts[name].total
	return nil
}

// foldLedger keeps only the sum of what removed runs have put on each account that still counts.
func (o *operations) foldLedger(removed map[string]bool, today string) error {
	o.ledger.mu.Lock()
	defer o.ledger.mu.Unlock()
	clear(o.ledger.accounts)
	// The last day stays, since a clock that is ahead may come back to it.
	last, err := o.db.last(ledgerKeys)
	if err != nil {
		return err
	}
	today = min(today, last[:min(len(last), len(today))])
	if err := o.db.erase(func(item *badger.Item) bool { return string(item.Key()) < ledgerKeys+today }, ledgerKeys); err != nil {
		return err
	}
	sums := map[string]float64{}
	for from, more := "", true; more; {
		page, err := o.db.scan(ledgerKeys, from, pageSize)
		if err != nil {
			return err
		}
		var changes []change
		for _, entry := range page.Entries {
			if account, run, _ := strings.Cut(entry.Key, "/"); removed[run] {
				key := ledgerKeys + account + "/" + PruneMark
				if _, known := sums[key]; !known {
					earlier, err := o.db.get(key)
					if sums[key] = dollars(earlier); err != nil {
						return err
					}
				}
				sums[key] += dollars(entry.Value)
				changes = append(changes, change{key: ledgerKeys + entry.Key})
			}
		}
		if len(changes) > 0 {
			for key, usd := range sums {
				changes = append(changes, change{key: key, value: strconv.AppendFloat(nil, usd, 'g', -1, 64)})
			}
			if err := o.db.write(changes...); err != nil {
				return err
			}
		}
		from, more = page.Next, page.Next != ""
	}
	return nil
}

// dollars reads an entry of the ledger, and is 0 for none.
func dollars(value []byte) float64 {
	usd, _ := strconv.ParseFloat(string(value), 64)
	return usd
}
