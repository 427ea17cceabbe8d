package rawtext

import "strings"

const spaces = " \t\r\n"

// Head returns the whole words in the first limit bytes of text. Maestro masks
// a secret only if it is whole, so a plugin that quotes less must not cut one.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:max(strings.LastIndexAny(text[:limit+1], spaces), 0)]
}

// Tail is [Head] for the last limit bytes.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-limit-1:]
	if i := strings.IndexAny(text, spaces); i >= 0 {
		return text[i+1:]
	}
	return ""
}
