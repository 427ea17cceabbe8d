package rest

import (
	"cmp"
	"encoding/json"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/maestro-workflows/maestro/sdk"
)

const (
	portVariable  = "PORT"
	tokenVariable = "MAESTRO_API_TOKEN"
)

type settings struct {
	Listen         string `json:"listen"`
	Token          string `json:"token"`
	Rate           int    `json:"rate"`
	Streams        int    `json:"streams"`
	Heartbeat      string `json:"heartbeat"`
	WebhookRepeats bool   `json:"webhook_repeats"`
	WebhookMemory  string `json:"webhook_memory"`

	heartbeat, webhookMemory time.Duration
}

func settingsSchema() *jsonschema.Schema {
	return &jsonschema.Schema{
		Type: "object", AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		Properties: map[string]*jsonschema.Schema{
			"listen":          {Type: "string", Description: "HOST:PORT, or a port of 127.0.0.1"},
			"token":           {Type: "string", Description: "The bearer token"},
			"rate":            {Type: "integer", Minimum: new(1.0), Description: "The most requests in a second"},
			"streams":         {Type: "integer", Minimum: new(1.0), Description: "The most streams and chat turns that are open at once"},
			"heartbeat":       {Type: "string", Description: "The time between the heartbeats of a stream"},
			"webhook_repeats": {Type: "boolean", Description: "Lets a webhook's body start another run under a new delivery id"},
			"webhook_memory":  {Type: "string", Description: "How long a webhook's body is still known once its run is pruned"},
		},
	}
}

func readSettings(setup sdk.ChannelSetup) (s settings, err error) {
	s = settings{Rate: 2000, Streams: 1000, Heartbeat: "15s", WebhookMemory: "720h"}
	if len(setup.Settings) > 0 {
		if err := json.Unmarshal(setup.Settings, &s); err != nil {
			return s, sdk.Invalidf("its settings: %v", err)
		}
	}
	if s.heartbeat, err = time.ParseDuration(s.Heartbeat); err != nil || s.heartbeat < 10*time.Millisecond {
		return s, sdk.Invalidf(`heartbeat is %q: give a duration of 10ms or more, such as "15s"`, s.Heartbeat)
	}
	if s.webhookMemory, err = time.ParseDuration(s.WebhookMemory); err != nil || s.webhookMemory < time.Second {
		return s, sdk.Invalidf(`webhook_memory is %q: give a duration of 1s or more, such as "720h"`, s.WebhookMemory)
	}
	source, given := "listen", s.Listen
	if given == "" {
		source, given = portVariable, cmp.Or(strings.TrimSpace(setup.Variables[portVariable]), "3000")
	}
	if s.Listen = given; source == portVariable || !strings.Contains(given, ":") {
		s.Listen = "127.0.0.1:" + given
	}
	_, port, _ := net.SplitHostPort(s.Listen) // a wrong address has no port
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return s, sdk.Invalidf(`%s is %q: give a port such as 3000; listen also takes an address such as "0.0.0.0:3000"`, source, given)
	}
	return s, nil
}
