package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/sleep"
)

// Retry says how hard the loop tries to get one reply.
type Retry struct {
	// Requests counts the first.
	Requests int
	// Backoff is the first wait where the service names none. It doubles.
	Backoff time.Duration
	// MaxWait is the longest Retry-After that is worth waiting for.
	MaxWait time.Duration
	// Silence is how long a request may go without a byte in answer.
	Silence time.Duration
}

// DefaultRetry returns the limits that the built-in runners use.
func DefaultRetry() Retry {
	return Retry{Requests: 5, Backoff: time.Second, MaxWait: 10 * time.Minute, Silence: 5 * time.Minute}
}

// WithIdleTimeout returns r with the Silence that a runner's idle_timeout gives, if that is set.
func (r Retry) WithIdleTimeout(setting string) (_ Retry, err error) {
	const longest = 1000 * time.Hour // its multiple must not overflow
	if r.Silence, err = time.ParseDuration(cmp.Or(setting, r.Silence.String())); err != nil || r.Silence <= 0 {
		return r, sdk.Permanentf(`the runner's idle_timeout is %q: give a time such as "10m"`, setting)
	}
	r.Silence = min(r.Silence, longest)
	return r, nil
}

// Transient is a failure that the same request may not meet again.
type Transient struct {
	Err error
	// After is the wait that the service asked for, if any.
	After time.Duration
	// Busy marks a rate limit or an overload. Once the loop gives up on one,
	// a step's retry block does not press the service further.
	Busy bool
}

func (t *Transient) Error() string { return t.Err.Error() }
func (t *Transient) Unwrap() error { return t.Err }

// call returns a reply that arrived whole, having committed the usage of any
// that did not.
func (r Retry) call(ctx context.Context, step sdk.Step, model Model, messages []sdk.Message) (Reply, error) {
	for request := 1; ctx.Err() == nil; request++ {
		if _, err := step.Approve(ctx); err != nil {
			return Reply{}, err
		}
		reply, err := callWatched(ctx, step, model, messages, r.Silence)
		if err == nil {
			return reply, nil
		}
		if err := commitUsage(ctx, step, reply); err != nil {
			return Reply{}, err
		}
		if ctx.Err() != nil {
			break
		}
		wait, final := r.waitAfter(request, err)
		if final != nil {
			return Reply{}, final
		}
		step.Emit(sdk.Event{Kind: sdk.EventNotice, Text: fmt.Sprintf("%v; trying again in %v (request %d of %d)",
			err, wait.Round(100*time.Millisecond), request+1, r.Requests)})
		_ = sleep.For(ctx, wait) // the loop sees the end of ctx
	}
	return Reply{}, ctx.Err()
}

// waitAfter returns how long to wait after a request has failed, or the error
// with which to give up.
func (r Retry) waitAfter(request int, err error) (time.Duration, error) {
	failure, ok := errors.AsType[*Transient](err)
	switch {
	case !ok:
		return 0, err
	case failure.After > r.MaxWait:
		return 0, sdk.Permanentf("%v; it asks for a wait of %v: resume the run after that", err, failure.After.Round(time.Second))
	case request >= r.Requests:
		message := fmt.Sprintf("%v; gave up after %d requests: resume the run later", err, request)
		return 0, &sdk.Error{Message: message, Permanent: failure.Busy || failure.After > 0}
	case failure.After > 0:
		return failure.After, nil
	}
	// The jitter keeps the steps of a fan-out from coming back all at once.
	backoff := r.Backoff << (request - 1)
	return backoff + rand.N(backoff/4+1), nil
}
