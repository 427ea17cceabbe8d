package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

const (
	magenta style = "35"
	blue    style = "34"

	// maxProseWidth keeps lines readable in a wide window.
	maxProseWidth = 100
	gutterWidth   = 2
)

// dialogue turns a run's events into the lines of a transcript.
type dialogue struct {
	screen
	cast     Cast
	started  time.Time
	steps    *openSteps
	speakers map[string]*speaker // by step
	agents   []string            // in order of appearance, which gives their colours
	// speaking has the last heading, and growing is their unfinished line.
	speaking *speaker
	growing  []byte
	// settled holds the lines that are to stay and have not been written yet.
	settled []byte
}

// speaker is a step that appears.
type speaker struct {
	title, pass string
	// route names those who handed the step on without a word.
	route    string
	style    style
	agent    bool
	scrubber scrubber
	markdown markdown
	// said is set once there is a line under the heading, and gap when a blank one is due.
	said, gap bool
	// talking is set within a message. One that opens with a brace is held,
	// since it may be a typed answer. answer is the last one shown.
	talking      bool
	held, answer []byte
}

func (s *speaker) gutter() span { return span{s.style, "│ "} }

func newDialogue(s screen, cast Cast) *dialogue {
	return &dialogue{screen: s, cast: cast, started: time.Now(), steps: newOpenSteps(), speakers: map[string]*speaker{}}
}

func (d *dialogue) apply(event sdk.Event) {
	var output string // a change of state clears it
	if open := d.steps.byID[event.Step]; open != nil && event.Status == sdk.StatusFailed {
		output = string(open.Value.(*openStep).tail.text)
	}
	step := d.steps.apply(event)
	s := d.speakers[step.id]
	if s != nil && event.Kind != sdk.EventText {
		d.endMessage(s)
	}
	switch {
	case event.Kind == sdk.EventStep && event.Status == sdk.StatusRunning && s == nil:
		d.enter(step, event)
	case event.Kind == sdk.EventNotice, event.Kind == sdk.EventDenied:
		d.paragraph(s, yellow, "! "+oneLine(remark(event)))
	case s == nil:
	case event.Kind == sdk.EventHandoff:
		d.handOver(s, event.Agent)
	case event.Kind == sdk.EventToolCall && event.Tool == "delegate_to_agent": // the hand-off shows it
	case event.Kind == sdk.EventText && !d.cast.Chat && (s.held != nil || !s.talking && strings.HasPrefix(strings.TrimSpace(event.Text), "{")):
		s.held = append(s.held, event.Text...)
	case event.Kind == sdk.EventText:
		s.talking = s.talking || strings.TrimSpace(event.Text) != ""
		d.speak(s, event.Text)
	case !s.agent && outputIndex(event.Kind) >= 0:
		step.tail.add(sdk.EventStdout, event.Text)
	case event.Kind == sdk.EventToolCall && isResult(event.Tool):
		d.result(s, event.Text)
	case event.Kind == sdk.EventToolCall:
		d.brief(s, faint, "→ "+toolCall(event))
	case event.Kind == sdk.EventToolResult && event.Status == sdk.StatusFailed:
		d.brief(s, yellow, "  failed: "+firstLine(event.Text))
	case event.Kind == sdk.EventStep && event.Status != sdk.StatusRunning:
		d.leave(s, step, event, output)
	}
}

func (d *dialogue) enter(step *openStep, event sdk.Event) {
	dot := strings.LastIndexByte(event.Step, '.')
	s := &speaker{title: oneLine(d.cast.Steps[event.Step[dot+1:]]), style: faint}
	if event.Agent != "" {
		s.title, s.style = d.castAs(event.Agent)
		s.agent = true
	}
	if s.title == "" {
		return
	}
	if _, pass, _ := strings.Cut(event.Step[:dot+1], "#"); pass != "" && pass != "1." {
		s.pass = " · pass " + label(strings.TrimSuffix(pass, "."))
	}
	if d.speakers[step.id] = s; !d.cast.Chat {
		d.turnTo(s)
	}
}

func (d *dialogue) castAs(agent string) (title string, st style) {
	name, palette := strings.ToLower(agent), []style{cyan, magenta, blue, yellow, green}
	if !slices.Contains(d.agents, name) {
		d.agents = append(d.agents, name)
	}
	return label(cmp.Or(d.cast.Agents[name], agent)), palette[slices.Index(d.agents, name)%len(palette)]
}

func (d *dialogue) leave(s *speaker, step *openStep, event sdk.Event, output string) {
	const maxOutputLines = 8
	if output != "" {
		for _, line := range lastLines(scrubbed(output), maxOutputLines) {
			d.brief(s, faint, untab(line))
		}
	}
	d.turnTo(s)
	d.endLine()
	st, mark := look(event.Status)
	state := label(string(event.Status))
	switch {
	case event.Status == sdk.StatusCompleted:
		state = ""
	case isRetry(event):
		state = "will retry: " + firstLine(event.Text)
	}
	d.settle(span{s.style, "╰ "}, span{st, mark + " "}, span{faint, d.series(state, step.took(event), cost(step.usage))})
	delete(d.speakers, step.id)
	d.speaking = nil
}

// turnTo writes s's heading, unless it is the last one. For nil it only leaves a gap.
func (d *dialogue) turnTo(s *speaker) {
	if s != nil && s == d.speaking {
		return
	}
	d.endLine()
	d.settle()
	if d.speaking = s; s != nil {
		s.said, s.gap = false, false
		heading := bold
		if s.agent {
			heading += ";" + s.style
		}
		d.settle(span{s.style, "╭ "}, span{faint, s.route}, span{heading, s.title}, span{faint, s.pass})
	}
}

func (d *dialogue) speak(s *speaker, piece string) {
	d.turnTo(s)
	for line := range strings.Lines(untab(string(s.scrubber.scrub(nil, piece)))) {
		text, whole := strings.CutSuffix(line, "\n")
		if d.growing = append(d.growing, text...); d.isTerminal() {
			rows := wrap(string(d.growing), d.proseWidth())
			s.markdown.wrapped = true
			for _, row := range rows[:len(rows)-1] {
				d.row(d.styled(&s.markdown, row)...)
			}
			s.markdown.wrapped = false
			d.growing = append(d.growing[:0], rows[len(rows)-1]...)
		}
		if whole {
			d.row(d.styled(&s.markdown, string(d.growing))...)
			d.growing = d.growing[:0]
		}
	}
}

// endMessage shows what was held: a CLI gives or repeats a typed answer as text.
func (d *dialogue) endMessage(s *speaker) {
	if json.Valid(s.held) {
		d.result(s, string(s.held))
	} else if s.held != nil {
		d.speak(s, string(s.held))
	}
	s.talking, s.held = false, nil
}

// isResult knows the tools by which runners take a step's typed answer.
func isResult(tool string) bool { return tool == "submit_result" || tool == "StructuredOutput" }

// result shows a typed answer as an outline, since it is what the agent has to say.
func (d *dialogue) result(s *speaker, args string) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal([]byte(args), &members) // the failure of the call will say what is wrong
	answer, _ := json.Marshal(members)
	if slices.Equal(answer, s.answer) {
		return
	}
	s.answer = answer
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var items []json.RawMessage
		switch {
		case json.Unmarshal(members[name], &items) != nil:
			d.paragraph(s, normal, name+": "+valueText(members[name]))
		case len(items) == 0:
			d.paragraph(s, faint, "no "+name)
		case name == "questions": // they are about to be asked
			d.paragraph(s, normal, plural(len(items), "question")+" for you")
		default:
			d.paragraph(s, normal, name+":")
			for _, item := range items {
				d.paragraph(s, normal, "- "+valueText(item))
			}
		}
	}
}

// paragraph writes a whole text, for s if that is not nil.
func (d *dialogue) paragraph(s *speaker, st style, text string) {
	d.turnTo(s)
	d.endLine()
	for _, row := range d.prose(text) {
		d.row(span{st, row})
	}
}

// brief writes what fits of text in one line.
func (d *dialogue) brief(s *speaker, st style, text string) {
	d.turnTo(s)
	d.endLine()
	d.row(span{st, clip(text, d.proseWidth())})
}

func (d *dialogue) endLine() {
	if len(d.growing) > 0 {
		d.row(d.styled(&d.speaking.markdown, string(d.growing))...)
		d.growing = d.growing[:0]
	}
}

// row writes a line under the last heading. Blank ones count only between others.
func (d *dialogue) row(spans ...span) {
	switch s := d.speaking; {
	case s == nil:
		d.settle(spans...)
	case len(spans) == 1 && strings.TrimSpace(spans[0].text) == "":
		s.gap = s.said
	default:
		if s.gap {
			d.settle(s.gutter())
		}
		s.said, s.gap = true, false
		d.settle(append([]span{s.gutter()}, spans...)...)
	}
}

func (d *dialogue) settle(spans ...span) {
	d.settled = fmt.Appendln(d.settled, d.line(math.MaxInt, spans...))
}
