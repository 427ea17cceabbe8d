package rest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/maestro-workflows/maestro/sdk"
)

const hookRoute = "POST /hooks/{trigger}"

type delivery struct {
	Trigger   string `path:"trigger"`
	Signature string `header:"X-Hub-Signature-256" doc:"sha256= and the HMAC of the body in hex, with the trigger's webhook_secret as the key"`
	ID        string `header:"X-GitHub-Delivery" maxLength:"255" doc:"A repeat starts no second run"`
	Event     string `header:"X-GitHub-Event" maxLength:"255" doc:"The trigger's event.type. A ping starts nothing"`

	// body is not huma's to read, which would do so before anything is checked.
	body io.Reader
}

// Resolve is called by huma ahead of the handler.
func (d *delivery) Resolve(ctx huma.Context) []error {
	d.body = ctx.BodyReader()
	return nil
}

// receipt says no more than a sender may know, who has no token.
type receipt struct {
	Run       string `json:"run,omitempty" doc:"Absent for a ping"`
	Duplicate bool   `json:"duplicate,omitempty"`
}

type hookReply struct {
	Status int
	Body   receipt
}

func (s *server) addHooks(api huma.API) {
	op := accepted(tokenless(operation("fireTrigger", hookRoute, "Fire a trigger with a signed delivery")))
	op.Description = "The body is JSON, or a form with JSON in its field payload. A ping and a repeat get 200."
	handle(api, op, s.hook)
}

func (s *server) hook(ctx context.Context, d *delivery) (*hookReply, error) {
	if !s.hooks.take() {
		return nil, failf(http.StatusTooManyRequests, "%d deliveries are under way, which is the limit: send it again", maxHooks)
	}
	defer s.hooks.free()
	body, err := s.signedBody(d)
	switch {
	case err != nil:
		return nil, err
	case !s.senders.Allow():
		return nil, s.tooFast()
	}
	var got receipt
	event := sdk.TriggerEvent{Time: time.Now(), Type: d.Event}
	if event.Body, err = payloadOf(body); isPing(event) {
		return &hookReply{Status: http.StatusOK}, nil
	} else if err == nil {
		// GitHub hangs up after ten seconds, and does not try again.
		got, err = s.fire(context.WithoutCancel(ctx), d, event)
	}
	if err != nil {
		s.setup.Log.Warn("a signed delivery started no run", "trigger", d.Trigger, "delivery", d.ID, "error", err.Error())
		return nil, err
	}
	if got.Duplicate {
		return &hookReply{http.StatusOK, got}, nil
	}
	return &hookReply{http.StatusAccepted, got}, nil
}

func (s *server) signedBody(d *delivery) ([]byte, error) {
	i := slices.IndexFunc(s.setup.Triggers, func(t sdk.Trigger) bool { return t.Name == d.Trigger && t.WebhookSecret != "" })
	if i < 0 {
		return nil, s.stranger(http.StatusNotFound, fmt.Sprintf("no trigger %q has a webhook_secret; restart the server after adding one", d.Trigger))
	}
	const unsigned = "X-Hub-Signature-256 must be sha256= and the HMAC of the body in hex, with the trigger's webhook_secret as the key"
	digits, named := strings.CutPrefix(d.Signature, "sha256=")
	signature, err := hex.DecodeString(digits)
	if !named || err != nil || len(signature) != sha256.Size {
		return nil, s.stranger(http.StatusUnauthorized, unsigned)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(d.body), maxHookBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, failf(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes", maxHookBytes)
	} else if err != nil {
		return nil, failf(http.StatusRequestTimeout, "the body did not arrive whole within %s", patience)
	}
	mac := hmac.New(sha256.New, []byte(s.setup.Triggers[i].WebhookSecret))
	if mac.Write(body); !hmac.Equal(mac.Sum(nil), signature) {
		return nil, s.stranger(http.StatusUnauthorized, unsigned)
	}
	return body, nil
}

// payloadOf goes by the body, which is signed, and not by its Content-Type, which is not.
func payloadOf(body []byte) (json.RawMessage, error) {
	if bytes.HasPrefix(body, []byte("payload=")) {
		form, _ := url.ParseQuery(string(body)) // a broken field is missing
		body = []byte(form.Get("payload"))
	}
	var payload json.RawMessage
	if err := readJSON(body, &payload); err != nil {
		return nil, sdk.Invalidf("the body must be JSON, or a form with JSON in its field payload: %v", err)
	}
	return payload, nil
}

// isPing also knows GitHub's by its body, so that it cannot be sent again as another event.
func isPing(event sdk.TriggerEvent) bool {
	var ping struct {
		Zen  json.RawMessage `json:"zen"`
		Hook json.RawMessage `json:"hook_id"`
	}
	return event.Type == "ping" || json.Unmarshal(event.Body, &ping) == nil && ping.Zen != nil && ping.Hook != nil
}

// fire remembers each body besides its delivery id. The signature covers no
// header, so whoever has seen one delivery could send it again under any id.
func (s *server) fire(ctx context.Context, d *delivery, event sdk.TriggerEvent) (receipt, error) {
	s.firing.Lock()
	defer s.firing.Unlock()
	state, key := s.host.State(), fmt.Sprintf("%s%s %x", bodyKeys, d.Trigger, sha256.Sum256(event.Body))
	seen, err := state.Get(ctx, key)
	switch run, id, _ := strings.Cut(seen, " "); {
	case err != nil:
		return receipt{}, err
	case id == d.ID && id != "":
		return receipt{run, true}, nil
	case seen != "" && !s.settings.WebhookRepeats:
		return receipt{}, failf(http.StatusConflict,
			"this body has started run %s already, so it may be a replay: put a time or an id in the body, or set webhook_repeats = true in the channel's block", run)
	}
	began := time.Now().Truncate(time.Microsecond)
	run, err := s.runs.Fire(ctx, d.Trigger, d.ID, event)
	if err != nil || run.StartedAt.Before(began) {
		return receipt{run.ID, true}, err
	}
	return receipt{Run: run.ID}, state.Put(ctx, map[string]string{key: run.ID + " " + d.ID})
}
