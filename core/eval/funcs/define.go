package funcs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/maestro-workflows/maestro/core/eval/value"
)

var (
	anyType    = cty.DynamicPseudoType
	anyList    = cty.List(anyType)
	stringList = cty.List(cty.String)
)

// body is what a function does with arguments of the types that it asked for.
// They may be unknown, unless it is wrapped by [whenKnown].
type body = func(args []cty.Value) (cty.Value, error)

func arg(name string, t cty.Type) function.Parameter {
	return function.Parameter{Name: name, Type: t}
}

func nullable(name string, t cty.Type) function.Parameter {
	return function.Parameter{Name: name, Type: t, AllowNull: true}
}

// define returns a function whose body sees only known arguments.
func define(result cty.Type, run body, params ...function.Parameter) function.Function {
	return fixed(whenKnown(result, run), params...)
}

func fixed(run body, params ...function.Parameter) function.Function {
	return build(run, params, false)
}

// variadic returns a function whose last parameter takes any number of arguments.
func variadic(run body, params ...function.Parameter) function.Function {
	return build(run, params, true)
}

// adopt returns one of cty's functions, behind checks that may refuse or
// change its arguments.
func adopt(f function.Function, checks ...func(args []cty.Value) error) function.Function {
	run := func(args []cty.Value) (cty.Value, error) {
		for _, check := range checks {
			if err := check(args); err != nil {
				return cty.NilVal, err
			}
		}
		result, err := f.Call(args)
		if crash, ok := errors.AsType[function.PanicError](err); ok {
			// cty panics on log(-1, 2) and the like; its stack helps no user.
			return cty.NilVal, fmt.Errorf("it has no result for these arguments: %v", crash.Value)
		}
		return result, err
	}
	if rest := f.VarParam(); rest != nil {
		return variadic(run, append(f.Params(), *rest)...)
	}
	return fixed(run, f.Params()...)
}

// build tells HCL that every parameter takes any type and converts arguments
// itself, because HCL's conversion of a long tuple takes quadratic time.
func build(run body, params []function.Parameter, lastRepeats bool) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(anyType),
		Impl: func(given []cty.Value, _ cty.Type) (result cty.Value, err error) {
			args := make([]cty.Value, len(given))
			for i := range given {
				if to := params[min(i, len(params)-1)].Type; to.Equals(value.BoxType) {
					args[i] = given[i] // boxed or not
				} else if args[i], err = value.Convert(value.Unbox(given[i]), to); err != nil {
					return cty.NilVal, function.NewArgError(i, err)
				}
			}
			// Calls inside each other could double a text, before their expression's value is weighed.
			if result, err = run(args); err == nil && result.Type() == cty.String {
				err = weigh([]cty.Value{result})
			}
			return result, err
		},
	}
	for _, p := range params {
		spec.Params = append(spec.Params, function.Parameter{
			Name: p.Name, Type: anyType, AllowNull: p.AllowNull, AllowUnknown: true, AllowDynamicType: true,
		})
	}
	if last := len(params) - 1; lastRepeats {
		spec.Params, spec.VarParam = spec.Params[:last], &spec.Params[last]
	}
	return function.New(spec)
}

func whenKnown(result cty.Type, run body) body {
	return func(args []cty.Value) (cty.Value, error) {
		if !allKnown(args...) {
			return cty.UnknownVal(result), nil
		}
		return run(args)
	}
}

func allKnown(args ...cty.Value) bool {
	return !slices.ContainsFunc(args, func(v cty.Value) bool { return !v.IsWhollyKnown() })
}

func atMost(n int, run body) body {
	return func(args []cty.Value) (cty.Value, error) {
		if len(args) > n {
			return cty.NilVal, fmt.Errorf("it takes at most %d arguments", n)
		}
		return run(args)
	}
}

func conversion(to cty.Type) function.Function {
	return fixed(func(args []cty.Value) (cty.Value, error) { return args[0], nil }, nullable("value", to))
}
