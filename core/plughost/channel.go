package plughost

import (
	"context"
	"fmt"
	"os"

	"github.com/maestro-workflows/maestro/core/eval/suggest"
	"github.com/maestro-workflows/maestro/sdk"
)

// Channel is a channel, with the program that offers it.
type Channel struct {
	sdk.ChannelSpec
	program Program
}

// Channels lists those of the host's plugins.
func (h *Host) Channels() (channels []Channel) {
	for _, p := range h.plugins {
		for _, spec := range p.Channels {
			channels = append(channels, Channel{spec, p.process.Program})
		}
	}
	return channels
}

// Channel finds a channel by its name.
func (h *Host) Channel(name string) (Channel, error) {
	var names []string
	for _, channel := range h.Channels() {
		if names = append(names, channel.Name); channel.Name == name {
			return channel, nil
		}
	}
	return Channel{}, fmt.Errorf("no plugin offers the channel %q; name one with the attribute plugin.%s", name, suggest.Alternatives(name, names))
}

// Serve runs the channel in a process that ends with it. Only a foreground
// channel is lent setup's console.
func (c Channel) Serve(ctx context.Context, setup sdk.ChannelSetup, host sdk.Host) error {
	var lent []*os.File
	switch {
	case !c.Foreground:
		setup.Console = nil
	case setup.Console == nil:
		return sdk.Invalidf("the channel %s runs only in the foreground", c.Name)
	default:
		lent = []*os.File{setup.Console.In, setup.Console.Out, setup.Console.Err}
	}
	client, err := c.program.launch(lent...)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Serve(ctx, setup, host)
}
