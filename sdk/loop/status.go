package loop

import (
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// StatusOverloaded is the HTTP status of a service with no capacity to spare.
const StatusOverloaded = 529

// StatusError returns err as a [*Transient] if an HTTP response with this
// status is worth another request, and otherwise as permanent, with advice.
// As in the vendors' own libraries, X-Should-Retry outranks the status.
func StatusError(status int, header http.Header, err error, advice string) error {
	busy := status == http.StatusTooManyRequests || status == StatusOverloaded
	passes := busy || status == http.StatusRequestTimeout || status == http.StatusConflict || status >= http.StatusInternalServerError
	switch told := header.Get("X-Should-Retry"); {
	case told == "true", passes && told != "false":
		return &Transient{Err: err, After: askedWait(header), Busy: busy}
	case passes:
		advice = "it asks not to be tried again now: resume the run later"
	}
	return sdk.Permanentf("%v; %s", err, advice)
}

// askedWait rounds milliseconds up, or a fan-out would use all its requests within one second.
func askedWait(header http.Header) time.Duration {
	if wait := retryAfter(header.Get("Retry-After")); wait > 0 {
		return wait
	}
	milliseconds, _ := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64)
	return ofSeconds(math.Ceil(milliseconds / 1000))
}

// retryAfter reads seconds or a date. It returns no more than 0 for neither.
func retryAfter(value string) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseFloat(value, 64)
	return ofSeconds(seconds)
}

func ofSeconds(seconds float64) time.Duration {
	const year = 365 * 24 * 60 * 60 // far below where a Duration overflows
	return time.Duration(min(seconds, year) * float64(time.Second))
}
