package funcs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/zclconf/go-cty/cty"
)

// try evaluates each argument once. HCL's own does so twice, which doubles the time with each try inside another.
func try(args []cty.Value, _ cty.Type) (cty.Value, error) {
	if len(args) == 0 {
		return cty.NilVal, errors.New("at least one argument is required")
	}
	var failures []string
	for _, arg := range args {
		switch v, diags := customdecode.ExpressionClosureFromVal(arg).Value(); {
		case diags.HasErrors():
			failures = append(failures, strings.TrimSuffix(diags[0].Error(), "."))
		case v.IsWhollyKnown():
			return v, nil
		default: // it may still fail, once it is known
			return cty.DynamicVal, nil
		}
	}
	return cty.NilVal, fmt.Errorf("no expression succeeded:\n- %s", strings.Join(failures, "\n- "))
}
