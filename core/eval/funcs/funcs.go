// Package funcs holds the functions of the workflow language, which carry
// Terraform's names and meanings. [Pure] ones depend on their arguments alone;
// each [Impure] one is bound to a [World].
//
// Any of them may be called with unknown arguments, and then returns an
// unknown whose type holds for every value that those could take.
package funcs

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/maestro-workflows/maestro/core/eval/value"
)

// Pure returns the functions that need no [World]. Callers must not change the map.
func Pure() map[string]function.Function { return pure() }

// Names returns the names of all functions, pure or not, in order.
func Names() []string {
	names := append(slices.Collect(maps.Keys(Pure())), impureNames...)
	slices.Sort(names)
	return names
}

var pure = sync.OnceValue(func() map[string]function.Function {
	str, list := arg("string", cty.String), arg("list", anyList)
	return map[string]function.Function{
		"chomp":       adopt(stdlib.ChompFunc),
		"endswith":    textTest("suffix", strings.HasSuffix),
		"format":      adopt(stdlib.FormatFunc, weigh, checkFormat),
		"formatlist":  adopt(stdlib.FormatListFunc, checkFormat, checkFormatList),
		"indent":      define(cty.String, indent, arg("spaces", cty.Number), str),
		"join":        variadic(whenKnown(cty.String, join), arg("separator", cty.String), arg("list", stringList), arg("lists", stringList)),
		"lower":       textEdit(strings.ToLower),
		"regex":       fixed(regex, arg("pattern", cty.String), str),
		"regexall":    fixed(regexAll, arg("pattern", cty.String), str),
		"replace":     define(cty.String, replace, str, arg("search", cty.String), arg("replacement", cty.String)),
		"split":       define(stringList, split, arg("separator", cty.String), str),
		"startswith":  textTest("prefix", strings.HasPrefix),
		"strcontains": textTest("part", strings.Contains),
		"strrev":      textEdit(reverseText),
		"substr":      define(cty.String, substr, str, arg("offset", cty.Number), arg("length", cty.Number)),
		"title":       adopt(stdlib.TitleFunc),
		"trim":        textCut("characters", strings.Trim),
		"trimprefix":  textCut("prefix", strings.TrimPrefix),
		"trimspace":   textEdit(strings.TrimSpace),
		"trimsuffix":  textCut("suffix", strings.TrimSuffix),
		"upper":       textEdit(strings.ToUpper),

		"alltrue":         define(cty.Bool, allTrue, arg("list", cty.List(cty.Bool))),
		"anytrue":         define(cty.Bool, anyTrue, arg("list", cty.List(cty.Bool))),
		"chunklist":       adopt(stdlib.ChunklistFunc),
		"coalesce":        variadic(coalesce, nullable("value", anyType), nullable("values", anyType)),
		"coalescelist":    adopt(stdlib.CoalesceListFunc),
		"compact":         adopt(stdlib.CompactFunc),
		"concat":          variadic(concat, arg("lists", anyType)),
		"contains":        fixed(contains, arg("list", value.BoxType), nullable("value", anyType)),
		"distinct":        fixed(distinct, list),
		"element":         fixed(elementAt, stdlib.ElementFunc.Params()...),
		"flatten":         adopt(stdlib.FlattenFunc, weigh),
		"index":           fixed(index, arg("list", value.BoxType), nullable("value", anyType)),
		"keys":            adopt(stdlib.KeysFunc),
		"length":          fixed(length, arg("value", anyType)),
		"lookup":          variadic(atMost(3, lookup), arg("map", anyType), arg("key", cty.String), nullable("default", anyType)),
		"matchkeys":       fixed(matchKeys, arg("values", anyList), arg("keys", anyList), arg("search", anyList)),
		"merge":           adopt(stdlib.MergeFunc, checkMerge),
		"one":             fixed(one, list),
		"range":           variadic(atMost(3, whenKnown(cty.List(cty.Number), numberRange)), arg("start", cty.Number), arg("limit and step", cty.Number)),
		"reverse":         adopt(stdlib.ReverseListFunc),
		"setintersection": variadic(setOperation(inAll), arg("set", anyList), arg("sets", anyList)),
		"setproduct":      variadic(setProduct, arg("set", anyType), arg("set", anyType), arg("sets", anyType)),
		"setsubtract":     fixed(setOperation(inFirstOnly), arg("a", anyList), arg("b", anyList)),
		"setunion":        variadic(setOperation(inAny), arg("set", anyList), arg("sets", anyList)),
		"slice":           fixed(slice, stdlib.SliceFunc.Params()...),
		"sort":            define(stringList, sortTexts, arg("list", stringList)),
		"sum":             define(cty.Number, sum, arg("list", cty.List(cty.Number))),
		"transpose":       define(cty.Map(stringList), transpose, arg("map", cty.Map(stringList))),
		"values":          adopt(stdlib.ValuesFunc),
		"zipmap":          adopt(stdlib.ZipmapFunc),

		"abs":      adopt(stdlib.AbsoluteFunc),
		"ceil":     adopt(stdlib.CeilFunc),
		"floor":    adopt(stdlib.FloorFunc),
		"log":      adopt(stdlib.LogFunc),
		"max":      adopt(stdlib.MaxFunc),
		"min":      adopt(stdlib.MinFunc),
		"parseint": adopt(stdlib.ParseIntFunc, checkParseInt),
		"pow":      adopt(stdlib.PowFunc),
		"signum":   define(cty.Number, signum, arg("number", cty.Number)),

		"tobool":   conversion(cty.Bool),
		"tolist":   conversion(anyList),
		"tomap":    conversion(cty.Map(anyType)),
		"tonumber": conversion(cty.Number),
		"toset":    conversion(cty.Set(anyType)),
		"tostring": conversion(cty.String),

		"base64decode": define(cty.String, base64Decode, str),
		"base64encode": bytesEdit(func(raw string) string { return base64.StdEncoding.EncodeToString([]byte(raw)) }),
		"csvdecode":    define(anyType, csvDecode, str),
		"jsondecode":   define(anyType, jsonDecode, str),
		"jsonencode":   define(cty.String, jsonEncode, nullable("value", anyType)),
		"urlencode":    bytesEdit(url.QueryEscape),
		"md5":          digest(md5.New),
		"sha1":         digest(sha1.New),
		"sha256":       digest(sha256.New),
		"sha512":       digest(sha512.New),

		"basename":   bytesEdit(filepath.Base),
		"dirname":    bytesEdit(filepath.Dir),
		"formatdate": adopt(stdlib.FormatDateFunc),
		"timeadd":    adopt(stdlib.TimeAddFunc),
		"timecmp":    define(cty.Number, timeCompare, arg("a", cty.String), arg("b", cty.String)),

		"can": tryfunc.CanFunc,
		"try": function.New(&function.Spec{VarParam: tryfunc.TryFunc.VarParam(), Type: function.StaticReturnType(anyType), Impl: try}),
	}
})
