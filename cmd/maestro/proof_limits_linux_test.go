package main

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/maestro-workflows/maestro/internal/testenv"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

// statedLimit is one that the docs state. It is tried at the size under, which must work, and at over.
type statedLimit struct {
	name        string
	under, over int
	// try writes the files for a size, and returns the command.
	try func(p *project, n int) []string
	// code and says are those of the refusal.
	code int
	says string
	// long names the sides that only the long form tries.
	long string
	// memory is the cap for each process in MiB, if 1 GiB is too little.
	memory int
}

// runsWorkflow tries a workflow whose text has the size for each %[1]d.
func runsWorkflow(format string) func(*project, int) []string {
	return func(p *project, n int) []string {
		p.write("w.hcl", fmt.Sprintf(format, n))
		return []string{"run", "w.hcl"}
	}
}

func checksWorkflow(text func(n int) string) func(*project, int) []string {
	return func(p *project, n int) []string {
		p.write("w.hcl", text(n))
		return []string{"validate", "w.hcl"}
	}
}

// measuresLength has $N for the size, which the check cannot see, and local.kib for a text of 1 KiB.
func measuresLength(expr string) func(*project, int) []string {
	return runsWorkflow("input \"n\" { default = %d }\nlocals { kib = format(\"%%1024s\", \"\") }\noutput \"o\" { value = length(" +
		strings.NewReplacer("%", "%%", "$N", "input.n").Replace(expr) + ") }")
}

// padded writes a file of n bytes, of head, filler and tail. One of over 64 MiB has a hole in place of the filler.
func (p *project) padded(name string, n int, head, filler, tail string) {
	if n > 64*mib {
		p.write(name, head)
		noError(p.t, os.Truncate(p.path(name), int64(n)))
		return
	}
	p.write(name, head+strings.Repeat(filler, (n-len(head)-len(tail))/len(filler))+tail)
}

func countedLines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i, i+1)
	}
	return text.String()
}

const idleStep = "when = false\ncommand = [\"true\"]"

// doublingLoop is a loop whose output is first the one expression, and then the other, in which $P is that of the pass before.
func doublingLoop(first, next string) func(*project, int) []string {
	return runsWorkflow("step \"grow\" {\nuntil = iteration == %d\nmax_iterations = 100\noutput = previous == null ? " + first + " : " +
		strings.ReplaceAll(next, "$P", "previous.output") + "\nstep \"idle\" {\n" + idleStep + "\n}\n}")
}

func languageLimits() []statedLimit {
	nest := func(open, inner, shut string, n int) string {
		return strings.Repeat(open, n) + inner + strings.Repeat(shut, n)
	}
	return []statedLimit{
		{name: "workflow file", under: 8 * mib, over: 8 * gib, code: 2, says: "limit of 8 MiB", long: "under", try: func(p *project, n int) []string {
			p.padded("w.hcl", n, "", "# a line of a long comment\n", `output "o" { value = 1 }`)
			return []string{"run", "w.hcl"}
		}},
		{name: "lines of a heredoc", under: 50_000, over: 380_000, code: 2, says: "50000 lines", long: "under over", try: checksWorkflow(func(n int) string {
			return "output \"o\" {\nvalue = <<E\n" + strings.Repeat("a line of a long text\n", n) + "E\n}"
		})},
		{name: "input file", under: 8 * mib, over: 8 * gib, code: 2, says: "limit of 8 MiB", long: "under", try: func(p *project, n int) []string {
			p.padded("in.json", n, `{"text": "`, "a", `"}`)
			p.write("w.hcl", "input \"text\" {}\noutput \"o\" { value = length(input.text) }")
			return []string{"run", "w.hcl", "--input-file", "in.json"}
		}},
		{name: "nested groups", under: 32, over: 190, code: 2, says: "32 deep", try: checksWorkflow(func(n int) string {
			return countedLines(n, `step "s%d_%d" {`) + "ask = \"?\"\n" + strings.Repeat("}\n", n)
		})},
		{name: "nested sub-workflows", under: 31, over: 300, code: 2, says: "32 deep", try: func(p *project, n int) []string {
			for i := range n {
				p.write(fmt.Sprint(i, ".hcl"), fmt.Sprintf(`step "s" { workflow = "%d.hcl" }`, i+1))
			}
			p.write(fmt.Sprint(n, ".hcl"), `step "s" { ask = "?" }`)
			return []string{"validate", "0.hcl"}
		}},
		{name: "nested brackets", under: 199, over: 100_000, code: 2, says: "200 levels", try: checksWorkflow(func(n int) string {
			return `output "o" { value = ` + nest("try(", "1", ")", n) + " }"
		})},
		{name: "a whole file of brackets", over: 8*mib - 30, code: 2, says: "200 levels", long: "over", memory: 4096, try: checksWorkflow(func(n int) string {
			return `output "o" { value = ` + strings.Repeat("[", n)
		})},
		{name: "operators", under: 10_000, over: 100_000, code: 2, says: "10000 operators", long: "under", try: checksWorkflow(func(n int) string {
			return "output \"o\" {\nvalue = 1" + strings.Repeat("+1", n) + "\n}"
		})},
		{name: "chained locals", under: 9_999, over: 100_000, code: 2, says: "At most 10000 locals", long: "under over", memory: 2048, try: checksWorkflow(func(n int) string {
			return "locals {\n" + countedLines(n, "l%d = local.l%d") + fmt.Sprintf("l%d = 1\n}\noutput \"o\" { value = local.l0 }", n)
		})},
		{name: "reported mistakes", over: 1000, code: 2, says: "There are 950 more", try: checksWorkflow(func(n int) string {
			return countedLines(n, `output "o%d" { value = local.l%d }`)
		})},
		{name: "literal items", under: 999_999, over: 1_000_000, code: 2, says: "limit of 1000000 steps", long: "under over", try: checksWorkflow(func(n int) string {
			return fmt.Sprintf("step \"s\" {\nfor_each = range(%d)\nask = \"?\"\n}", n)
		})},
		{name: "computed items in items", under: 998, over: 2000, code: 1, says: "limit of 1000000 steps", long: "under", memory: 4096, try: runsWorkflow(
			"input \"n\" { default = %d }\nstep \"outer\" {\nfor_each = range(input.n)\nstep \"inner\" {\nfor_each = range(input.n)\n" + idleStep + "\n}\n}")},
		{name: "passes that run no step", under: 10_000, over: 2_000_000_000, code: 1, says: "limit of 10000 passes", long: "under", try: runsWorkflow(
			"step \"loop\" {\nuntil = iteration == %d\nmax_iterations = %[1]d\nstep \"idle\" {\n" + idleStep + "\n}\n}")},
		{name: "a command's output", under: 32 * mib, over: 256 * mib, code: 1, says: "limit of 32 MiB", long: "under over", try: runsWorkflow(
			"step \"s\" { shell = \"head -c %d /dev/zero | tr '\\\\0' a\" }\noutput \"o\" { value = sha256(step.s.output) }")},
		{name: "text that doubles with each pass", under: 26, over: 99, code: 1, says: "limit of 32 MiB", long: "under over", try: doublingLoop(`"a"`, `"${$P}${$P}"`)},
		{name: "a list that doubles with each pass", under: 22, over: 99, code: 1, says: "limit of 4000000 items", long: "under over", try: doublingLoop(`["a"]`, `concat($P, $P)`)},
		{name: "a tree that doubles with each pass", under: 20, over: 99, code: 1, says: "limit of 4000000 items", long: "under over", memory: 2048, try: doublingLoop(`[1]`, `[$P, $P]`)},
		{name: "text that doubles with each call", under: 20, over: 150, code: 2, says: "limit of 32 MiB", long: "under over", memory: 2048, try: checksWorkflow(func(n int) string {
			return `output "o" { value = ` + nest("jsonencode(", `"a"`, ")", n) + " }"
		})},
		{name: "text repeated in a template", under: 32, over: 5000, code: 1, says: "limit of 32 MiB", long: "under", try: func(p *project, n int) []string {
			p.padded("part", mib, "", "a", "")
			p.write("w.hcl", "locals { a = file(\"part\") }\noutput \"o\" { value = sha256(\""+strings.Repeat("${local.a}", n)+"\") }")
			return []string{"run", "w.hcl"}
		}},
		{name: "items in a value", under: 1998, over: 100_000, code: 1, says: "limit of 4000000 items", long: "under over", try: measuresLength(`[for a in range($N) : [for b in range($N) : b]]`)},
		{name: "items in a command's JSON", under: 3_999_000, over: 16_000_000, code: 1, says: "limit of 4000000 items", long: "under over", memory: 4096, try: runsWorkflow(
			"step \"s\" {\nshell = \"echo [; yes 1, | head -n %d | tr -d '\\\\n'; echo 1]\"\nreturns = list(number)\n}")},
		{name: "nesting in a value", under: 199, over: 1_000_000, code: 2, says: "200 levels", try: func(p *project, n int) []string {
			p.write("in.json", `{"v": `+nest("[", "1", "]", n)+"}")
			p.write("w.hcl", "input \"v\" { type = any }\noutput \"o\" { value = input.v }")
			return []string{"run", "w.hcl", "--input-file", "in.json"}
		}},
		{name: "a number", under: 1200, over: 99_999_999, code: 2, says: "1e1200", try: runsWorkflow(`output "o" { value = "${1e%d} x" }`)},
	}
}

func functionLimits() []statedLimit {
	reading := func(call string) func(*project, int) []string {
		return func(p *project, n int) []string {
			p.padded("text", n, "", strings.Repeat("a", 128*kib-1)+"\n", "")
			p.write("w.hcl", `output "o" { value = sha256(`+call+`) }`)
			return []string{"run", "w.hcl"}
		}
	}
	const many, long = "more than 1000000 items", "longer than 32 MiB"
	// lines has $N line ends.
	const lines = `replace(replace(format("%${$N / 1000}s", ""), " ", format("%1000s", "")), " ", "\n")`
	return []statedLimit{
		{name: "file", under: 32 * mib, over: 8 * gib, code: 1, says: "32 MiB", long: "under", try: reading(`file("text")`)},
		{name: "templatefile", under: 32 * mib, over: 8 * gib, code: 1, says: "32 MiB", long: "under over", try: reading(`templatefile("text", {})`)},
		{name: "join", under: 32_000, over: 999_999, code: 1, says: long, long: "under over", try: measuresLength(`sha256(join(local.kib, range($N)))`)},
		{name: "replace", under: 32, over: 10_000, code: 1, says: long, long: "under", try: measuresLength(`sha256(replace(replace(local.kib, " ", local.kib), " ", format("%${$N}s", "")))`)},
		{name: "indent", under: 32*mib - 1, over: 1 << 40, code: 1, says: long, long: "under", try: measuresLength(`sha256(indent($N, "\n"))`)},
		{name: "formatlist", under: 3000, over: 100_000, code: 1, says: long, long: "under over", try: measuresLength(`formatlist("%10000s", range($N))`)},
		{name: "range", under: 1_000_000, over: 1 << 50, code: 1, says: many, long: "under", try: measuresLength(`range($N)`)},
		{name: "setproduct", under: 1000, over: 10_000, code: 1, says: many, long: "under", try: measuresLength(`setproduct(range($N), range($N))`)},
		{name: "split", under: 999_000, over: 10_000_000, code: 1, says: many, long: "under over", try: measuresLength(`split("\n", ` + lines + `)`)},
		{name: "regexall", under: 1_000_000, over: 10_000_000, code: 1, says: many, long: "under over", try: measuresLength(`regexall("\n", ` + lines + `)`)},
		{name: "matches in replace", under: 1_000_000, over: 10_000_000, code: 1, says: many, long: "under over", try: measuresLength(`replace(` + lines + `, "/\n/", "")`)},
		{name: "csvdecode", under: 1_000_000, over: 10_000_000, code: 1, says: many, long: "under over", memory: 2048, try: measuresLength(`csvdecode(replace(` + lines + `, "\n", "a\n"))`)},
		{name: "digits in parseint", under: 1000, over: 10_000, code: 1, says: "at most 1000 digits", try: measuresLength(`"${parseint(replace(format("%${$N}s", ""), " ", "9"), 10)} x"`)},
		{name: "a width in format", under: 10_000, over: 1 << 50, code: 1, says: "at most 10000", try: measuresLength(`format("%${$N}s", "")`)},
	}
}

func fileLimits() []statedLimit {
	const agent = "agents:\n- id: a\n  profile: tester\n"
	pipeline := func(text func(n int) string) func(*project, int) []string {
		return func(p *project, n int) []string {
			p.write("p.yml", text(n))
			return []string{"validate", "p.yml"}
		}
	}
	return []statedLimit{
		{name: "agent file", under: 4 * mib, over: 8 * gib, code: 2, says: "4 MiB", try: func(p *project, n int) []string {
			p.padded(".claude/agents/a.md", n, "---\nname: a\n---\n", "Be brief.\n", "")
			return []string{"agent", "show", "a"}
		}},
		{name: "pipeline", under: 7 * mib, over: 8 * gib, code: 2, says: "limit of 8 MiB", long: "under", try: func(p *project, n int) []string {
			p.padded("p.yml", n, agent+"  customInstructions: |\n", "    "+strings.Repeat("a long line ", 8)+"\n", "")
			return []string{"validate", "p.yml"}
		}},
		{name: "aliases in a pipeline", under: 6, over: 1000, code: 2, says: "limit of 8 MiB", long: "under", try: pipeline(func(n int) string {
			return agent + "  name: &n " + strings.Repeat("n", mib) + "\n" + countedLines(n, "- {id: a%d_%d, profile: tester, name: *n}")
		})},
		{name: "nesting in a pipeline", under: 28, over: 5000, code: 2, says: "32 deep", try: pipeline(func(n int) string {
			return "agents:\n- " + strings.Repeat("{<<: ", n) + "{id: a, profile: tester}" + strings.Repeat("}", n)
		})},
		{name: "config.yaml", under: 64 * kib, over: 8 * gib, code: 2, says: "has no maestro.hcl", try: func(p *project, n int) []string {
			noError(p.t, os.Remove(p.path("maestro.hcl")))
			p.padded("config.yaml", n, "bridge:\n  agent_bridge_dir: .agent_bridge\n", "# a comment\n", "")
			return []string{"validate", "-p", "."}
		}},
		{name: "lock file", under: 8 * mib, over: 8 * gib, code: 2, says: "limit of 8 MiB", try: func(p *project, n int) []string {
			p.padded("maestro.lock", n, `{"format": 1, "plugins": [`, " ", "]}")
			return []string{"plugin", "list"}
		}},
		{name: "read_file", under: 32*mib - 2, over: 8 * gib, code: 1, says: "32 MiB", long: "under", try: func(p *project, n int) []string {
			p.padded("text", n, "", "a", "")
			p.write("w.hcl", "step \"s\" {\ntool = \"read_file\"\nargs = { path = \"text\" }\n}")
			return []string{"run", "w.hcl"}
		}},
		{name: "a tool's name", under: 64, over: 10_000, code: 2, says: "up to 64", try: func(p *project, n int) []string {
			p.write("demo.wasm", demoModule("1", `},"tools":[{"name":"`+strings.Repeat("a", n)+`"}],"wants":{`))
			p.write("w.hcl", "plugin \"demo\" { source = \"./demo.wasm\" }\nstep \"s\" { ask = \"?\" }")
			return []string{"validate", "w.hcl"}
		}},
		{name: "entries of an archive", under: 49_999, over: 1_000_000, code: 1, says: "50000 entries", long: "under over", try: func(p *project, n int) []string {
			return p.installing(n, tar.Header{Name: "folder/", Typeflag: tar.TypeDir})
		}},
		{name: "an unpacked archive", under: 511, over: 2048, code: 1, says: "512 MiB", long: "under over", try: func(p *project, n int) []string {
			return p.installing(n, tar.Header{Name: "data", Size: mib})
		}},
	}
}

func wasmLimits() []statedLimit {
	probe := sync.OnceValues(func() (string, error) {
		return testenv.BuildWASM("../../core/plughost/wasm/testdata/probe", toolsDir())
	})
	// The module is told to do one thing with a text, in which $N is the size.
	probing := func(limits, do, with string) func(*project, int) []string {
		return func(p *project, n int) []string {
			path, err := probe()
			noError(p.t, err)
			p.write("docs/a", "")
			return runsWorkflow(fmt.Sprintf("plugin \"probe\" {\nsource = %q\nlimits { %s }\nallow { read = [\"docs\"] }\n}\nstep \"s\" {\ntool = \"probe.do\"\nargs = { do = %q, with = %s }\n}\nlocals { n = %%d }",
				path, limits, do, strings.ReplaceAll(with, "$N", "local.n")))(p, n)
		}
	}
	return []statedLimit{
		{name: "WASM output that fits", under: 32*mib - 100, long: "under", memory: 2048, try: probing(`memory = "512MiB"`, "echo", `replace(indent($N, "\n"), "\n", "")`)},
		{name: "WASM output without end", over: 1, code: 1, says: "limit of 32 MiB", long: "over", try: probing("", "flood", `""`)},
		{name: "WASM memory", over: 1, code: 1, says: "memory limit of 256MiB", long: "over", try: probing("", "hoard", `""`)},
		{name: "WASM time", over: 1, code: 1, says: "timeout of 1s", long: "over", try: probing(`timeout = "1s"`, "loop", `""`)},
		{name: "WASM open files", over: 1, code: 1, says: "256", long: "over", try: probing("", "hold", `"docs/a"`)},
	}
}

// installing packs a plugin with n more entries, and returns the command that installs it.
func (p *project) installing(n int, entry tar.Header) []string {
	file, err := os.Create(p.path("demo.tar.gz"))
	noError(p.t, err)
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed)
	archive := tar.NewWriter(packed)
	add := func(entry tar.Header, content []byte) {
		noError(p.t, archive.WriteHeader(&entry))
		_, err := archive.Write(content)
		noError(p.t, err)
	}
	module, zeros := demoModule("1", ""), make([]byte, entry.Size)
	add(tar.Header{Name: "demo.wasm", Size: int64(len(module))}, []byte(module))
	for range n {
		add(entry, zeros)
	}
	noError(p.t, errors.Join(archive.Close(), packed.Close(), file.Close()))
	return []string{"plugin", "install", "--yes", "./demo.tar.gz"}
}

// withMemoryCap gives Maestro, and each process that it starts, so many MiB of RLIMIT_DATA.
func (p *project) withMemoryCap(memory int, args ...string) *call {
	script := fmt.Sprintf(`ulimit -d %d && exec "$0" "$@"`, memory*kib)
	c := &call{t: p.t, Cmd: exec.CommandContext(p.t.Context(), "/bin/sh", append([]string{"-c", script, filepath.Join(toolsDir(), "maestro")}, args...)...)}
	c.Dir, c.Env = p.dir, p.env
	return c
}

// streamEnd keeps the end of a stream, in which a run of a million steps has as many lines.
type streamEnd struct{ last []byte }

func (e *streamEnd) Write(p []byte) (int, error) {
	if e.last = append(e.last, p...); len(e.last) > 2*mib {
		e.last = append(e.last[:0], e.last[mib:]...)
	}
	return len(p), nil
}

// costOf runs the command, and returns its CPU time and the highest resident size that was seen, in MiB.
func (c *call) costOf(code int, says string) (cpu time.Duration, peak int) {
	c.t.Helper()
	var said streamEnd
	c.Stdout, c.Stderr = io.Discard, &said
	noError(c.t, c.Start())
	ended := make(chan error)
	go func() { ended <- c.Wait() }()
	for {
		peak = max(peak, highWaterMiB(c.Process.Pid))
		select {
		case <-time.After(5 * time.Millisecond):
		case err := <-ended:
			if got := exitCodeOfError(err); got != code || !strings.Contains(string(said.last), says) || strings.Contains(string(said.last), "goroutine ") {
				c.t.Fatalf("exit code %d, want %d with %q:\n%.600s", got, code, says, said.last)
			}
			return c.ProcessState.UserTime() + c.ProcessState.SystemTime(), peak
		}
	}
}

// highWaterMiB is not taken from rusage, which counts the memory of the process that forked.
func highWaterMiB(pid int) (size int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &size) // a process that has ended has none
	return size / kib
}

// Just under each limit the work is done, and far over it comes a refusal that names it, all under a cap on memory.
func TestProofLimits(t *testing.T) {
	t.Parallel()
	for _, limits := range [][]statedLimit{languageLimits(), functionLimits(), fileLimits(), wasmLimits(), peerLimits()} {
		for _, l := range limits {
			for _, side := range []struct {
				name, says string
				size, code int
			}{{"under", "", l.under, 0}, {"over", l.says, l.over, l.code}} {
				if side.size == 0 || strings.Contains(l.long, side.name) && os.Getenv("MAESTRO_TEST_FULL") == "" {
					continue
				}
				t.Run(l.name+"/"+side.name, func(t *testing.T) {
					p := newProject(t, nil)
					cpu, peak := p.withMemoryCap(cmp.Or(l.memory, 1024), l.try(p, side.size)...).costOf(side.code, side.says)
					t.Logf("%d: %s of CPU, %d MiB resident", side.size, cpu.Round(time.Millisecond), peak)
				})
			}
		}
	}
}

// The same for what reaches a server, whose resident size is measured instead.
func TestProofLimitsOfAServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"workflows/echo.hcl": echoWorkflow, "maestro.hcl": `
		trigger "push" {
		  webhook_secret = "shared"
		  workflow       = "echo"
		  inputs         = { word = event.body.word }
		}`})
	p.padded(".agent_bridge/pending/task_under.json", 4*mib, `{"instructions": "a"`, " ", "}")
	p.padded(".agent_bridge/pending/task_over.json", 8*gib, `{"instructions": "a"`, " ", "}")
	noError(t, os.Chtimes(p.path(".agent_bridge/pending/task_over.json"), time.Time{}, time.Now().Add(-time.Minute)))
	s, a := p.serveAPI()
	body := func(n int, head string) string { return head + strings.Repeat(" ", n-len(head)-1) + "}" }

	const start = `{"workflow": "echo", "inputs": {"word": "a"}`
	a.start(body(mib, start))
	wantParts(t, a.announce(413, "/runs", 8*gib), fmt.Sprint(mib))
	delivery, mac := body(5*mib, `{"word": "a"`), hmac.New(sha256.New, []byte("shared"))
	mac.Write([]byte(delivery))
	a.do(202, "POST /hooks/push", delivery, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	wantParts(t, a.announce(413, "/hooks/push", 8*gib), fmt.Sprint(5*mib))
	a.do(200, "GET /runs", "", "X-Long", strings.Repeat("a", 15*kib))
	wantParts(t, a.do(431, "GET /runs", "", "X-Long", strings.Repeat("a", 60*kib)), fmt.Sprint(16*kib))
	a.do(200, "GET /runs?limit=1000", "")
	wantParts(t, a.do(400, "GET /runs?limit=1000000000", ""), "1000")
	a.do(200, "POST /markdown", `{"text": "`+strings.Repeat("*a [", 12_500)+`"}`)
	wantParts(t, a.do(400, "POST /markdown", `{"text": "`+strings.Repeat("a", 1_000_000)+`"}`), "50000")

	chat := p.withMemoryCap(1024, "chat")
	chat.Stdin = endlessZeros(t)
	chat.costOf(2, "4 MiB")

	reason := func() string { return p.read(".agent_bridge/quarantine/task_over.json.reason.txt") }
	if !eventually(func() bool { return reason() != "" && !exists(p.path(".agent_bridge/pending/task_under.json")) }) || exists(p.path(".agent_bridge/quarantine/task_under.json")) {
		t.Error("the task files are not told apart")
	}
	wantParts(t, reason(), "4 MiB")
	peak := highWaterMiB(s.Process.Pid)
	if t.Logf("%d MiB resident", peak); peak > 512 {
		t.Errorf("the server has held %d MiB", peak)
	}
}

func endlessZeros(t *testing.T) io.Reader {
	zeros, err := os.Open("/dev/zero")
	noError(t, err)
	t.Cleanup(func() { _ = zeros.Close() })
	return zeros
}

// announce offers a body of so many bytes, sends as much as is taken, and returns the answer.
func (a api) announce(status int, path string, size int64) string {
	a.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(a.url, "http://"))
	noError(a.t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nX-Hub-Signature-256: sha256=%064d\r\nContent-Length: %d\r\n\r\n", path, a.token, 0, size)
	go io.CopyN(conn, endlessZeros(a.t), size) //nolint:errcheck // the server hangs up
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	noError(a.t, err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode != status {
		a.t.Errorf("%s: %d, want %d: %.500s", path, response.StatusCode, status, answer)
	}
	return string(answer)
}
