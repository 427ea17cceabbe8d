package endpoint

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

// maxErrorBytes is far more than any error needs, and than is shown of one.
const maxErrorBytes = 1 << 20

// IsStream reports whether a response is a stream of events.
func IsStream(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
}

// ReadBody reads a response that is no stream, up to a limit, and closes it.
func ReadBody(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	limit := int64(maxErrorBytes)
	if response.StatusCode == http.StatusOK {
		limit = sdk.MaxValueBytes
	}
	return io.ReadAll(io.LimitReader(response.Body, limit))
}

// NotTheAPI is the error for a body that is nothing which the API sends, such as a proxy's page to sign in.
func (e Endpoint) NotTheAPI(response *http.Response, body []byte, wanted, advice string) error {
	const glimpse = 4096 // far more than is shown, so that the cut halves no key there
	return sdk.Permanentf("%s answered %d with %q, not a stream of events or %s (%.200s): %s", e.Host, response.StatusCode,
		response.Header.Get("Content-Type"), wanted, e.Quote(strings.ToValidUTF8(string(body[:min(len(body), glimpse)]), "")), advice)
}

// SaysTooLong recognises a refusal that a shorter conversation would not get.
// A gateway passes on the words of whichever vendor is behind it.
func SaysTooLong(message string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc([]string{
		"prompt is too long", "exceed context limit", // Anthropic
		"input is too long",                                    // Bedrock
		"maximum context length", "exceeds the context window", // OpenAI and vLLM
		"request too large for",              // OpenAI's 429 for more tokens than a whole minute allows
		"exceeds the available context size", // llama.cpp
	}, func(words string) bool { return strings.Contains(message, words) })
}
