package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// maxLineBytes is more than any line can show, and bounds the work on a long text.
const maxLineBytes = 2048

// oneLine returns the start of text, scrubbed, with each run of space as one.
func oneLine(text string) string {
	if len(text) > maxLineBytes {
		text = text[:maxLineBytes] + "…"
	}
	return strings.Join(strings.Fields(scrubbed(text)), " ")
}

// firstLine is like oneLine for the first line that is not blank.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return oneLine(line)
}

// label returns a name or an id, scrubbed and otherwise whole.
func label(text string) string {
	return untab(strings.ReplaceAll(scrubbed(text), "\n", " "))
}

func untab(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

// excerpt returns at most limit lines of text: the first two say what went
// wrong, and the last ones usually say why.
func excerpt(text string, limit int) []string {
	const head, maxBytes = 2, 500
	text = scrubbed(text)
	lines := strings.SplitN(text, "\n", limit+1)
	if extra := strings.Count(text, "\n") + 1 - limit; extra > 0 {
		lines = slices.Concat(lines[:head], []string{fmt.Sprintf("… %d more lines", extra+1)}, lastLines(text, limit-head-1))
	}
	for i, line := range lines {
		if len(line) > maxBytes {
			line = strings.ToValidUTF8(line[:maxBytes], "") + "…"
		}
		lines[i] = untab(line)
	}
	return lines
}

// lastLines does not split the rest of text, which may have millions.
func lastLines(text string, count int) []string {
	start := len(text)
	for ; count > 0 && start >= 0; count-- {
		start = strings.LastIndexByte(text[:start], '\n')
	}
	if start == len(text) {
		return nil
	}
	return strings.Split(text[start+1:], "\n")
}

func widthOf(text string) int {
	for i := range len(text) {
		if text[i] >= 0x80 {
			return uniseg.StringWidth(text)
		}
	}
	return len(text)
}

// clip returns the start of text, in at most width columns.
func clip(text string, width int) string {
	if widthOf(text) <= width {
		return text
	}
	if width < 1 {
		return ""
	}
	return text[:offsetOf(text, func(columns int) bool { return columns >= width })] + "…"
}

// clipStart returns the end of text, in at most width columns.
func clipStart(text string, width int) string {
	excess := widthOf(text) - width
	if excess <= 0 {
		return text
	}
	if width < 1 {
		return ""
	}
	rest := text[offsetOf(text, func(columns int) bool { return columns > excess }):]
	_, rest, _, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
	return "…" + rest
}

// offsetOf returns where the first character begins by whose end the columns are enough.
func offsetOf(text string, enough func(columns int) bool) int {
	columns, state := 0, -1
	for rest := text; rest != ""; {
		offset, width := len(text)-len(rest), 0
		_, rest, width, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if columns += width; enough(columns) {
			return offset
		}
	}
	return len(text)
}

func pad(text string, width int) string     { return text + spaces(width-widthOf(text)) }
func padLeft(text string, width int) string { return spaces(width-widthOf(text)) + text }
func spaces(n int) string                   { return strings.Repeat(" ", max(n, 0)) }

func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}
