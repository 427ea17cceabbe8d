package source

import (
	"bytes"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	maxDepth = 200
	// maxChain bounds the operators that enclose one point of an expression.
	// The stack has room for as many brackets too.
	maxChain = 10_000
	// maxTextLines bounds the lines of text between two interpolations, which HCL joins in quadratic time.
	maxTextLines = 50_000
)

// CheckNesting refuses source that could overflow the stack of HCL's recursive
// parser or evaluator, which no program can recover from, or keep it busy for minutes.
// Syntax errors are left to the parser. template says that src is a template, not a file of blocks.
func CheckNesting(src []byte, filename string, template bool) hcl.Diagnostics {
	if plainlyShallow(src) {
		return nil
	}
	lex := hclsyntax.LexConfig
	if template {
		lex = hclsyntax.LexTemplate
	}
	tokens, _ := lex(src, filename, hcl.InitialPos)
	open := nesting{{endsAtNewline: true}}
	textLines := 0
	for i, token := range tokens {
		if textLines++; token.Type != hclsyntax.TokenStringLit {
			textLines = 0
		} else if textLines > maxTextLines {
			return problem(token.Range, "Text is too long", fmt.Sprintf("A heredoc or a template may have %d lines in a row. Move the text to a file, and read it with file().", maxTextLines))
		}
		open.advance(token, tokens[i+1:])
		var detail string
		switch {
		case len(open)-1 > maxDepth:
			detail = fmt.Sprintf("Blocks, brackets and templates may nest %d levels deep.", maxDepth)
		case open.top().chain > maxChain:
			detail = fmt.Sprintf("One expression may chain %d operators.", maxChain)
		default:
			continue
		}
		return hcl.Diagnostics{{
			Severity: hcl.DiagError,
			Summary:  "Nested too deeply",
			Detail:   detail + " Move a part of this into a local value.",
			Subject:  &token.Range,
		}}
	}
	return nil
}

// plainlyShallow saves lexing twice. Brackets in strings can mislead its idea
// of depth, but not its count of what may begin a level, which keeps the stack safe.
func plainlyShallow(src []byte) bool {
	count, depth := 0, 0
	for _, b := range src {
		switch b {
		case '(', '[', '{':
			count++
			if depth++; depth > maxDepth {
				return false
			}
		case ')', ']', '}':
			depth = max(depth-1, 0)
		case '+', '-', '*', '/', '%', '!', '<', '>', '=', '&', '|', '?':
			count++
		}
	}
	return count <= maxChain && bytes.Count(src, []byte("\n")) <= maxTextLines
}

// level is one open bracket, template sequence or template directive.
type level struct {
	closer        hclsyntax.TokenType // TokenNil for a directive
	endsAtNewline bool
	// chain counts the operators since the current expression began, on top of
	// the outer ones that enclose this level.
	chain, outer int
}

type nesting []level

func (n nesting) top() *level { return &n[len(n)-1] }

func (n *nesting) push(closer hclsyntax.TokenType, endsAtNewline bool) {
	chain := n.top().chain
	*n = append(*n, level{closer: closer, endsAtNewline: endsAtNewline, chain: chain, outer: chain})
}

func (n *nesting) pop(closer hclsyntax.TokenType) {
	if len(*n) > 1 && n.top().closer == closer {
		*n = (*n)[:len(*n)-1]
	}
}

func (n *nesting) advance(token hclsyntax.Token, rest hclsyntax.Tokens) {
	switch top := n.top(); token.Type {
	case hclsyntax.TokenOParen:
		n.push(hclsyntax.TokenCParen, false)
	case hclsyntax.TokenOBrack:
		top.chain++ // a[i][j] nests as a + i + j does
		n.push(hclsyntax.TokenCBrack, false)
	case hclsyntax.TokenOBrace:
		n.push(hclsyntax.TokenCBrace, nextWord(rest) != "for")
	case hclsyntax.TokenTemplateControl:
		switch nextWord(rest) {
		case "if", "for":
			n.push(hclsyntax.TokenNil, false)
		case "endif", "endfor":
			n.pop(hclsyntax.TokenNil)
		}
		n.push(hclsyntax.TokenTemplateSeqEnd, false)
	case hclsyntax.TokenTemplateInterp:
		n.push(hclsyntax.TokenTemplateSeqEnd, false)
	case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
		n.pop(token.Type)
	case hclsyntax.TokenComma:
		top.chain = top.outer
	case hclsyntax.TokenNewline, hclsyntax.TokenComment:
		if top.endsAtNewline && bytes.HasSuffix(token.Bytes, []byte("\n")) {
			top.chain = top.outer
		}
	case hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
		hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq,
		hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenBang, hclsyntax.TokenQuestion:
		top.chain++
	}
}

func nextWord(tokens hclsyntax.Tokens) string {
	for _, token := range tokens {
		if token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment {
			return string(token.Bytes)
		}
	}
	return ""
}
