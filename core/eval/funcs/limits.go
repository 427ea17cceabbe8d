package funcs

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/maestro-workflows/maestro/core/eval/value"
	"github.com/maestro-workflows/maestro/sdk"
)

// maxItems bounds the functions that make a long collection from short arguments.
const maxItems = 1_000_000

var (
	errTooMany = fmt.Errorf("the result would have more than %d items", maxItems)
	errTooLong = fmt.Errorf("the result would be longer than %d MiB", sdk.MaxValueBytes>>20)
)

// checkSize refuses text of base bytes plus count pieces of each bytes, before it is made.
func checkSize(base, count, each int) error {
	if float64(base)+float64(count)*float64(each) > sdk.MaxValueBytes {
		return errTooLong
	}
	return nil
}

// weigh refuses arguments that hold one value so many times that it could not be written out.
func weigh(args []cty.Value) error {
	var size value.Size
	for _, v := range args {
		if err := size.Add(v); err != nil {
			return err
		}
	}
	return nil
}
