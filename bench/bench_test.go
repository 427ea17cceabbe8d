package main

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/testenv"
)

func TestARunWithMissingStepsIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	tool := makeTool(testenv.Program(t, "make"))
	b := bench{root: t.TempDir()}
	for _, fan := range []bool{false, true} {
		p, err := b.newProject(tool, workload{fan: fan, size: 3, command: []string{program}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := p.run(t.Context()); err != nil {
			t.Error(err)
		}
		p.args = []string{"s0"}
		if _, err := p.run(t.Context()); err == nil || !strings.Contains(err.Error(), "completed 1 of") {
			t.Errorf("got %v", err)
		}
	}
}

// builtMaestro uses the packages that the other tests have compiled, which a build without cgo could not.
func builtMaestro(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "maestro")
	if _, err := output(t.Context(), "..", nil, "go", "build", "-o", path, "./cmd/maestro"); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachTargetIsMeasured(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	var out strings.Builder
	rows := "one,chain,fan,calls,uneven,agents,stored,validate,resume"
	err := run(t.Context(), strings.Fields("-maestro "+builtMaestro(t)+" -rows "+rows+" -peers= -n 1 -steps 4 -items 4 -waiting 4 -stored 30 -wait 100ms -syncs=false"), &out)
	if err != nil {
		t.Fatal(err)
	}
	// Without peers and syncs, the first four rows and their mean have nothing to be compared with.
	judged := strings.Count(out.String(), "| met |") + strings.Count(out.String(), "| **missed** |")
	if unknown := strings.Count(out.String(), "| not measured |"); judged != 12 || unknown != 10 {
		t.Errorf("%d targets are judged and %d are not:\n%s", judged, unknown, &out)
	}
}

func TestEachChannelAnswers(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	var out strings.Builder
	if err := run(t.Context(), strings.Fields("-maestro "+builtMaestro(t)+" -rows channels -n 1 -steps 10"), &out); err != nil {
		t.Fatal(err)
	}
	if rows := strings.Count(out.String(), "\n| `"); rows != len(visits) {
		t.Errorf("%d of %d requests are timed:\n%s", rows, len(visits), &out)
	}
}

func TestSyncsOfChildrenAreCounted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	if _, err := exec.LookPath("strace"); err != nil {
		t.Skip("this test needs strace")
	}
	b := bench{root: t.TempDir(), sizes: sizes{syncs: true}}
	syncs, err := b.countSyncs(t.Context(), makeTool(testenv.Program(t, "make")), workload{size: 3, command: []string{"/bin/sync", "Makefile"}})
	if syncs != 3 || err != nil {
		t.Errorf("counted %v syncs of 3: %v", syncs, err)
	}
}

func TestMaestroIsHeldToAPeersBetterCase(t *testing.T) {
	took := func(name string, wall ...time.Duration) entrant {
		return entrant{tool: tool{name: name}, timings: timings{wall: wall}}
	}
	r := race{took("Maestro", 900, 30, 10), took(langGraph+", plain", 300), took(langGraph+", compact", 50)}
	for want, v := range map[string]verdict{
		"| w | 0.60x | 0.50x | **missed** |": {"w", r.against(langGraph), 0.5, times},
		"| w | 0.60x | 0.60x | met |":        {"w", r.against(langGraph), 0.6, times},
		"| w |  | 0.50x | not measured |":    {"w", r.against(dbos), 0.5, times},
	} {
		if v.String() != want {
			t.Errorf("got %s, want %s", v, want)
		}
	}
}
