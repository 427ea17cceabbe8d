package source

import (
	"bytes"
	"errors"
	"maps"
	"runtime"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/sync/errgroup"
)

// HCL's list of tokens grows by copying, which a short piece keeps cheap.
const pieceBytes, longBytes = 256, 32 << 10

// ParsePieces parses a long file a few blocks at a time, on all cores, and
// gives what HCL would make of the whole. It returns nil for a short file, and
// if anything is amiss: the caller then parses the whole, for its messages.
//
// A cut inside a block, heredoc or comment leaves that open, which is an error.
// So if all pieces parse, each began at the top level.
func ParsePieces(src []byte, filename string) *hcl.File {
	if len(src) < longBytes {
		return nil
	}
	var pieces []*hcl.File
	var starts []hcl.Pos
	for start := hcl.InitialPos; start.Byte < len(src); {
		text := firstPiece(src[start.Byte:])
		pieces, starts = append(pieces, &hcl.File{Bytes: text}), append(starts, start)
		start.Byte, start.Line = start.Byte+len(text), start.Line+bytes.Count(text, []byte("\n"))
	}
	var parsers errgroup.Group
	var taken atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		parsers.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < len(pieces); i = int(taken.Add(1)) - 1 {
				if !plainlyShallow(pieces[i].Bytes) {
					return errAmiss
				}
				var diags hcl.Diagnostics
				if pieces[i], diags = hclsyntax.ParseConfig(pieces[i].Bytes, filename, starts[i]); len(diags) > 0 {
					return errAmiss
				}
			}
			return nil
		})
	}
	if parsers.Wait() != nil {
		return nil
	}
	whole := pieces[0].Body.(*hclsyntax.Body)
	for _, piece := range pieces[1:] {
		body := piece.Body.(*hclsyntax.Body)
		attributes := len(whole.Attributes) + len(body.Attributes)
		if maps.Copy(whole.Attributes, body.Attributes); len(whole.Attributes) < attributes {
			return nil // one is set twice
		}
		whole.Blocks, whole.SrcRange.End, whole.EndRange = append(whole.Blocks, body.Blocks...), body.SrcRange.End, body.EndRange
	}
	pieces[0].Bytes = src
	return pieces[0]
}

var errAmiss = errors.New("the piece does not stand alone")

// firstPiece ends before a line that opens a step. No byte order mark, which HCL would skip, can then begin the next.
func firstPiece(src []byte) []byte {
	from := min(pieceBytes, len(src))
	if at := bytes.Index(src[from:], []byte("\nstep \"")); at >= 0 {
		return src[:from+at+1]
	}
	return src
}
