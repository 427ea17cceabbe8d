// Package calculator is the tool that does arithmetic.
//
// It takes only the parser from expr, whose own evaluator wraps integers
// around and divides by zero in silence, and computes with exact fractions.
package calculator

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/parser"

	"github.com/maestro-workflows/maestro/sdk"
)

const (
	vocabulary = "numbers, + - * / % ^, brackets, pi, e, and the functions sqrt abs sin cos tan log ln round floor ceil min max"
	// maxLength bounds the parser's recursion and the time that a call takes.
	maxLength = 10_000
)

// Plugin returns the calculator plugin.
func Plugin() sdk.Plugin {
	output := sdk.SchemaOf[answer]()
	output.Properties["result"].Type = "number"
	return sdk.Plugin{Name: "calculator", Version: "1.0.0", Tools: []sdk.Tool{sdk.NewTool(sdk.ToolSpec{
		Name:        "calculator",
		Description: "Evaluate arithmetic: " + vocabulary + ". log is to base 10, and angles are in radians.",
		Output:      output,
		Access:      sdk.AccessNone,
		ReadOnly:    true,
	}, calculate)}}
}

type arguments struct {
	Expression string `json:"expression" jsonschema:"such as sqrt(2) * (3 + 4)^2"`
}

type answer struct {
	Expression string      `json:"expression"`
	Result     json.Number `json:"result"`
}

func calculate(_ context.Context, _ sdk.Scope, args arguments) (answer, error) {
	if len(args.Expression) > maxLength {
		return answer{}, sdk.Permanentf("the expression is longer than %d characters: calculate it in parts", maxLength)
	}
	result, err := resultOf(args.Expression)
	if err != nil {
		return answer{}, sdk.Permanentf("cannot calculate %q: %v", args.Expression, err)
	}
	return answer{args.Expression, result}, nil
}

func resultOf(expression string) (json.Number, error) {
	// The parser would take the 2 of 7 // 2 for a comment.
	if strings.Contains(expression, "//") || strings.Contains(expression, "/*") {
		return "", errUnknown
	}
	tree, err := parser.Parse(expression)
	if err != nil {
		// The parser keeps only the text of its cause.
		if strings.Contains(err.Error(), strconv.ErrRange.Error()) {
			return "", errors.New("a number is too large as typed: write it as a product or a power")
		}
		return "", err
	}
	value, err := evaluate(tree.Node)
	if err != nil {
		return "", err
	}
	if value.IsInt() && !value.rounded {
		return json.Number(value.Num().String()), nil
	}
	nearest := value.float()
	if math.IsInf(nearest, 0) || nearest == 0 && value.Sign() != 0 {
		return "", errors.New("the result is too large or too small to write as a decimal")
	}
	text, err := json.Marshal(nearest)
	return json.Number(text), err
}
