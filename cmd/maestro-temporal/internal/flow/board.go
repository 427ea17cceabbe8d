package flow

import (
	"encoding/json"
	"maps"
	"slices"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/maestro-workflows/maestro/core/addr"
	"github.com/maestro-workflows/maestro/core/engine"
	"github.com/maestro-workflows/maestro/core/schedule"
)

const (
	// maxUnderWay bounds the orders of one queue that Temporal has at once. The rest wait here.
	maxUnderWay = 1000
	crewSize    = 100
	// crewBytes bounds the addresses of a crew, which hold the keys of items.
	crewBytes = 256 << 10
)

// order is one that the scheduler waits for.
type order struct {
	engine.Order
	Queue string `json:"queue,omitempty"`
	// Opens marks the first of an item. It gives way to the others, so that a long list is worked depth first.
	Opens bool `json:"opens,omitempty"`

	isWork, answered, withdrawn bool
	crew                        string
}

type line struct {
	queue string
	opens bool
}

func (o *order) line() line { return line{o.Queue, o.Opens} }

// board runs the scheduler, and knows where each of its orders is.
type board struct {
	plan  *body
	state *schedule.State
	open  map[addr.Addr]*order
	// inherited has the crews of the orders that an earlier execution gave out, by serial.
	inherited map[int]string
	begun     map[addr.Addr]bool // the items that have had an order
	lines     []line
	waiting   map[line][]*order
	underWay  map[line]int
	// records counts those that it has followed.
	records int
	// shaken says that something has failed or was cancelled since the orders were last looked over.
	shaken bool
}

func newBoard(plan Plan, crews map[string][]int) *board {
	b := &board{
		plan: plan.link(), open: map[addr.Addr]*order{}, inherited: map[int]string{},
		begun: map[addr.Addr]bool{}, waiting: map[line][]*order{}, underWay: map[line]int{},
	}
	b.state = schedule.New(b.plan.graph)
	for crew, serials := range crews {
		for _, serial := range serials {
			b.inherited[serial] = crew
		}
	}
	return b
}

// follow applies the events of a batch of the journal.
func (b *board) follow(batch json.RawMessage) error {
	var records []struct {
		At    addr.Addr       `json:"at"`
		Event *schedule.Event `json:"event"`
	}
	if err := fastjson.Unmarshal(batch, &records); err != nil {
		return err
	}
	b.records += len(records)
	for _, record := range records {
		if record.Event != nil {
			record.Event.Addr = record.At
			if err := b.apply(*record.Event); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *board) apply(event schedule.Event) error {
	commands, err := b.state.Apply(event)
	b.shaken = b.shaken || event.Failed || event.Kind == schedule.Cancel || event.Kind == schedule.Expired
	if o := b.open[event.Addr]; o != nil && (event.Kind == schedule.Ended || event.Kind == schedule.Evaluated) {
		if o.answered = true; o.crew != "" {
			b.underWay[o.line()]--
		}
		delete(b.open, event.Addr)
	}
	for _, command := range commands {
		if engine.IsOrder(command) {
			b.post(command)
		} else if command.Kind == schedule.Finish {
			delete(b.begun, command.Addr)
			b.shaken = b.shaken || command.Status == schedule.Failed
		}
	}
	return err
}

func (b *board) post(command schedule.Command) {
	o := &order{Order: engine.Order{Addr: command.Addr, Serial: command.Serial}, Queue: b.plan.queueOf(command.Addr), isWork: command.Kind == schedule.Start}
	for part := range command.Addr.Parts() {
		if part.Key != "" {
			o.Opens, b.begun[part.Addr] = !b.begun[part.Addr], true
		}
	}
	b.open[o.Addr] = o
	if o.crew = b.inherited[o.Serial]; o.crew != "" {
		b.underWay[o.line()]++
		return
	}
	if _, known := b.waiting[o.line()]; !known {
		b.lines = append(b.lines, o.line())
	}
	b.waiting[o.line()] = append(b.waiting[o.line()], o)
}

// nextCrew returns orders that may go out together, or none. They count as under way.
func (b *board) nextCrew() (crew []*order) {
	for _, l := range b.lines {
		waiting, size := b.waiting[l], 0
		for len(waiting) > 0 && (waiting[0].answered || waiting[0].withdrawn) {
			waiting = waiting[1:]
		}
		// Waiting for room for a whole crew keeps crews few.
		if b.underWay[l]+min(len(waiting), crewSize) <= maxUnderWay {
			for ; len(waiting) > 0 && len(crew) < crewSize && size < crewBytes; waiting = waiting[1:] {
				if o := waiting[0]; !o.answered && !o.withdrawn {
					crew, size = append(crew, o), size+len(o.Addr)
				}
			}
		}
		if b.waiting[l] = waiting; len(crew) > 0 {
			b.underWay[l] += len(crew)
			break
		}
	}
	return crew
}

// halted returns, once each, the work that is not to start any more.
func (b *board) halted() (orders []*order) {
	if !b.shaken {
		return nil
	}
	b.shaken = false
	for _, o := range b.open {
		if o.isWork && !o.withdrawn && b.state.Halted(o.Addr) {
			o.withdrawn, orders = true, append(orders, o)
		}
	}
	return bySerial(orders)
}

// crews returns the orders that are under way, by their crew.
func (b *board) crews() map[string][]*order {
	return byCrew(bySerial(slices.Collect(maps.Values(b.open))))
}

func bySerial(orders []*order) []*order {
	slices.SortFunc(orders, func(a, b *order) int { return a.Serial - b.Serial })
	return orders
}

// byCrew has those without a crew under "".
func byCrew(orders []*order) map[string][]*order {
	crews := map[string][]*order{}
	for _, o := range orders {
		crews[o.crew] = append(crews[o.crew], o)
	}
	return crews
}

func serialsOf(orders []*order) (serials []int) {
	for _, o := range orders {
		serials = append(serials, o.Serial)
	}
	return serials
}
