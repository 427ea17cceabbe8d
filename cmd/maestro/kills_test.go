//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// TestProofKills sends SIGKILL at seeded moments, to runs in the foreground and to servers.
func TestProofKills(t *testing.T) {
	t.Parallel()
	lanes, kills := []string{"run", "serve"}, len(killVictims)
	if os.Getenv("MAESTRO_TEST_FULL") != "" {
		lanes, kills = []string{"run", "serve", "run", "serve", "run"}, 200
	}
	tally := &killTally{counts: map[string]int{}}
	var all sync.WaitGroup
	for seed, command := range lanes {
		k := &killer{command: command, left: kills, tally: tally, random: rand.New(rand.NewPCG(uint64(seed), 0))}
		lane := map[string]func(*testing.T){"run": k.killRuns, "serve": k.killServers}[command]
		all.Go(func() { t.Run(fmt.Sprint(command, " with seed ", seed), lane) })
	}
	all.Wait()
	var lines []string
	for what, count := range tally.counts {
		lines = append(lines, fmt.Sprintf("%s: %d", what, count))
	}
	slices.Sort(lines)
	t.Logf("\n%s", strings.Join(lines, "\n"))
}

// killTally gathers the figures.
type killTally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *killTally) add(what string, count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += count
}

type killVictim string

const (
	killCommand    killVictim = "the command"
	killStore      killVictim = "the store process"
	killPlugin     killVictim = "a plugin"
	killMaestro    killVictim = "all but the steps' processes"
	killEverything killVictim = "all processes"
)

var killVictims = []killVictim{killCommand, killStore, killPlugin, killMaestro, killEverything}

// killer picks the moments and the victims for one command.
type killer struct {
	command string
	left    int
	tally   *killTally
	random  *rand.Rand
	// span bounds the wait before a kill. It grows with each hit and shrinks when the
	// work ends first, so that kills fall all over the work at any speed of the machine.
	span time.Duration
	// deck deals the victims in shuffled rounds. So a command never loses three plugins, which may fail a step.
	deck []killVictim
}

// repeat runs test, the first time with the number 0, until the kills are used up or it does not pass.
func (k *killer) repeat(t *testing.T, test func(t *testing.T, number int)) {
	for number, passed := 0, true; passed && k.left > 0; number++ {
		passed = false
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			test(t, number)
			passed = !t.Failed()
		})
	}
}

// strike kills a live victim at a random moment, unless done is closed first.
// It reports whether it did, and whether the command with this pid was among the dead.
func (k *killer) strike(p *markedProject, pid int, done <-chan struct{}) (hit, fatal bool) {
	if k.left == 0 {
		return false, false
	}
	if len(k.deck) == 0 {
		k.deck = slices.Clone(killVictims)
		k.random.Shuffle(len(k.deck), func(i, j int) { k.deck[i], k.deck[j] = k.deck[j], k.deck[i] })
	}
	victim, pick := k.deck[0], k.random.Float64()
	for wait := time.Duration(k.random.Float64() * float64(k.span)); ; wait = time.Millisecond {
		select {
		case <-done:
			k.span = k.span * 70 / 100
			return false, false
		case <-time.After(wait):
		}
		targets := victim.among(p, pid, pick)
		if len(targets) == 0 || argumentsOfProcess(targets[0]) == "" {
			continue
		}
		if len(targets) > 1 { // so that none can clean up
			signalEach(syscall.SIGSTOP, targets)
		}
		signalEach(syscall.SIGKILL, targets)
		k.left, k.deck, k.span = k.left-1, k.deck[1:], k.span*110/100
		k.tally.add("kills", 1)
		k.tally.add(fmt.Sprintf("kills under %s, of %s", k.command, victim), 1)
		return true, targets[0] == pid
	}
}

// among returns the processes to kill, with the command first if it is one. pick is below 1.
func (v killVictim) among(p *markedProject, command int, pick float64) []int {
	if v == killCommand {
		return []int{command}
	}
	var stores, plugins, others []int
	for _, pid := range p.processes("") {
		switch args := argumentsOfProcess(pid); {
		case pid == command:
		case strings.Contains(args, storeRole):
			stores = append(stores, pid)
		// Until its exec, a step's process looks like the plugin that forked it.
		case strings.Contains(args, pluginRole) && parentOfProcess(pid) == command:
			plugins = append(plugins, pid)
		default:
			others = append(others, pid)
		}
	}
	switch {
	case v == killMaestro:
		return slices.Concat([]int{command}, plugins, stores)
	case v == killEverything:
		return slices.Concat([]int{command}, plugins, stores, others)
	case v == killStore:
		return stores
	case len(plugins) == 0:
		return nil
	}
	// Half of these go to the youngest, which may still be starting.
	slices.Sort(plugins)
	return []int{plugins[min(int(2*pick*float64(len(plugins))), len(plugins)-1)]}
}

// argumentsOfProcess is empty for one that has ended, or is about to.
func argumentsOfProcess(pid int) string {
	args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return string(args)
}

func parentOfProcess(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(number)
	return parent
}
