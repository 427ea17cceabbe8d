package funcs

import (
	"regexp"
	"strconv"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/maestro-workflows/maestro/core/eval/value"
)

// maxWidth bounds a verb's width and precision.
const maxWidth = 10_000

var verbPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%%|%[-+# 0]*(\d*)(?:\.(\d*))?`)
})

// checkFormat refuses widths that would exhaust memory, and rounds numbers as
// JSON shows them, so that %v of 1/3 does not print 150 digits.
func checkFormat(args []cty.Value) error {
	if args[0].IsKnown() {
		for _, verb := range verbPattern().FindAllStringSubmatch(args[0].AsString(), -1) {
			for _, digits := range verb[1:] {
				// Atoi gives 0 for no digits, and the largest int for too many.
				if n, _ := strconv.Atoi(digits); n > maxWidth {
					return function.NewArgErrorf(0, "a width or precision may be at most %d", maxWidth)
				}
			}
		}
	}
	for i, v := range args {
		if v.Type() != cty.Number {
			continue
		}
		text, err := value.Convert(v, cty.String)
		if err == nil {
			args[i], err = value.Convert(text, cty.Number)
		}
		if err != nil {
			return function.NewArgError(i, err)
		}
	}
	return nil
}

// checkFormatList refuses a list that its padding, or what each item repeats, would take past the limit.
func checkFormatList(args []cty.Value) error {
	count, each := 1, 0
	for _, v := range args {
		switch {
		case !v.IsKnown() || v.IsNull():
		case v.Type() == cty.String:
			each += len(v.AsString())
		case value.IsSequence(v.Type()):
			count = max(count, v.LengthInt())
		}
	}
	if args[0].IsKnown() {
		for _, verb := range verbPattern().FindAllStringSubmatch(args[0].AsString(), -1) {
			width, _ := strconv.Atoi(verb[1])
			each += width - len(verb[0])
		}
	}
	if count*each > value.MaxTextBytes {
		return errTooLong
	}
	return nil
}
