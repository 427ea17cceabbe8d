package files

import (
	"errors"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

type editArguments struct {
	Path       string `json:"path" jsonschema:"the file, from the working directory"`
	Old        string `json:"old_string" jsonschema:"the exact text to replace, with its indentation"`
	New        string `json:"new_string" jsonschema:"what to put in its place"`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"replace every occurrence"`
}

type edited struct {
	Path         string `json:"path"`
	Replacements int    `json:"replacements"`
}

func (f *folder) edit(args editArguments) (edited, error) {
	rel, err := f.fence.Write(rawtext.Decode(args.Path))
	if err != nil {
		return edited{}, err
	}
	result := edited{Path: args.Path}
	err = f.locked(rel, func(temp string) error {
		text, err := f.lines(rel, 1, 0)
		if err != nil {
			return err
		}
		if text, result.Replacements, err = substitute(text, rawtext.Decode(args.Old), rawtext.Decode(args.New), args.ReplaceAll); err != nil {
			return err
		}
		return f.replace(rel, temp, text)
	})
	if errors.Is(err, errTooLarge) {
		err = sdk.Permanentf("it is or would be larger than %d MiB: change it with a command", limitMiB)
	}
	if err != nil {
		return edited{}, cannot("edit", args.Path, err)
	}
	return result, nil
}

// substitute replaces old in text. Unless old spells out a CR, each LF in it
// also matches CRLF, and the replacement takes the ending of the line it is on.
func substitute(text, old, replacement string, all bool) (string, int, error) {
	flat := text
	if !strings.Contains(old, "\r") {
		flat = strings.ReplaceAll(text, "\r\n", "\n")
	}
	count := strings.Count(flat, old)
	switch {
	case old == "":
		return "", 0, sdk.Permanentf("old_string is empty: give the text to replace, or use write_file")
	case count == 0:
		return "", 0, sdk.Permanentf("old_string does not occur in it: read the file, and copy the text exactly")
	case !all && strings.Index(flat, old) != strings.LastIndex(flat, old):
		return "", 0, sdk.Permanentf("old_string occurs %d times: include more of the text around it, or set replace_all", max(count, 2))
	case len(text)+count*(len(replacement)-len(old)) > sdk.MaxValueBytes:
		return "", 0, errTooLarge
	}
	result := strings.ReplaceAll(text, old, replacement)
	if flat != text {
		result = substituteInCRLF(text, flat, old, replacement)
	}
	if strings.HasPrefix(text, bom) && !strings.HasPrefix(result, bom) {
		result = bom + result
	}
	return result, count, nil
}

// substituteInCRLF finds old in flat, which is text with LF for each CRLF.
func substituteInCRLF(text, flat, old, replacement string) string {
	withCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(replacement)
	// skip returns the offset in text that is n bytes of flat after at.
	skip := func(at, n int) int {
		for range n {
			if strings.HasPrefix(text[at:], "\r\n") {
				at++
			}
			at++
		}
		return at
	}
	var result strings.Builder
	done, newline, lastNewline := 0, -1, strings.LastIndexByte(text, '\n')
	for before, after, ok := strings.Cut(flat, old); ok; before, after, ok = strings.Cut(after, old) {
		start := skip(done, len(before))
		result.WriteString(text[done:start])
		if from := min(start, lastNewline); newline < from {
			newline = from + strings.IndexByte(text[from:], '\n')
		}
		if strings.HasSuffix(text[:newline], "\r") {
			result.WriteString(withCRLF)
		} else {
			result.WriteString(replacement)
		}
		done = skip(start, len(old))
	}
	return result.String() + text[done:]
}
