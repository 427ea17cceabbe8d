package calculator_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/maestro-workflows/maestro/plugins/tools/calculator"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sdktest"
)

func TestMain(m *testing.M) { sdktest.Main(m, calculator.Plugin()) }

func TestCalculator(t *testing.T) {
	client := sdktest.Launch(t)
	calculate := func(expression string) (string, error) {
		args, _ := json.Marshal(map[string]string{"expression": expression})
		result, err := client.Call(t.Context(), sdk.Call{Tool: "calculator", Args: args}, &sdktest.Recorder{})
		return string(result.Output), err
	}
	for expression, want := range map[string]string{
		"2 + 3 * 4": "14", "7 / 2": "3.5", "0.1 + 0.2": "0.3", "1/3*3": "1", "1/3": "0.3333333333333333", "010 + 1": "11",
		"-2^2": "-4", "2^3^2": "512", "2^-2": "0.25", "4^0.5": "2", "(-1)^(10^30+1)": "-1", "-7 % 3": "-1", "5.5 % 2": "1.5",
		"9223372036854775807 + 1": "9223372036854775808", "3^50": "717897987691852588770249",
		"sqrt(2) * 10^30": "1.414213562373095e+30", "pi": "3.141592653589793", "ln(e)": "1", "log(10^15)": "15",
		"sin(0) + cos(0) + tan(0)": "1", "round(-2.5)": "-3", "floor(-1.5)": "-2", "ceil(1.2)": "2", "abs(-3)": "3",
		"min(3, 1.5, 2) + max(4)": "5.5", "round(1.0001^10000 * 1000)": "2718",
	} {
		if got, err := calculate(expression); got != fmt.Sprintf(`{"expression":%q,"result":%s}`, expression, want) {
			t.Errorf("%s: %s, %v; want %s", expression, got, err, want)
		}
	}
	for expression, want := range map[string]string{
		"1/0": "division by zero", "1 % (2-2)": "division by zero", "0^-1": "division by zero", "sqrt(-1)": "no real value",
		"ln(0)": "infinite", "9^9^9": "too large", "10^-400": "too small", "99999999999999999999": "a product or a power",
		"7 // 2": "use only", "1..9": "use only", "!1": "use only", `len("a")`: "use only", "x + 1": "x is unknown",
		"exp(1)": "exp is unknown", "sqrt(1, 2)": "one number", "max()": "needs a number", "": "unexpected", "2 +": "unexpected",
		strings.Repeat("(", 1<<20): "longer than",
	} {
		if got, err := calculate(expression); err == nil || !strings.Contains(err.Error(), want) || !sdk.AsError(err).Permanent {
			t.Errorf("%.40s: %s, %v; want an error with %q", expression, got, err, want)
		}
	}
}
