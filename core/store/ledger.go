package store

import (
	"maps"
	"sync"
	"time"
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
