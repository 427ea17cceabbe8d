// Package rest is the channel of HTTP: chat, runs, workflows and webhooks, with
// an OpenAPI document and the dashboard. Each route is a call or two on [sdk.Host].
package rest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/maestro-workflows/maestro/sdk"
)

// Name is that of the plugin and of its channel.
const Name = "rest"

// Listening is the message with which the channel logs its url.
const Listening = "listening"

const version = "1.0.0"

// Plugin returns the plugin.
func Plugin() sdk.Plugin {
	return sdk.Plugin{Name: Name, Version: version, Channels: []sdk.Channel{channel{}}}
}

type channel struct{}

func (channel) Spec() sdk.ChannelSpec {
	return sdk.ChannelSpec{Name: Name, Settings: settingsSchema(), Secrets: []string{tokenVariable}, Variables: []string{portVariable}}
}

func (channel) Serve(ctx context.Context, setup sdk.ChannelSetup, host sdk.Host) error {
	settings, err := readSettings(setup)
	if err != nil || setup.Once {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		// The server goes on without this channel, and tries it again.
		return fmt.Errorf("%w; choose another address with %s or listen in the channel's block, or for maestro ui with --port", err, portVariable)
	}
	defer listener.Close()
	token, place, err := findToken(setup, settings)
	if err != nil {
		return err
	}
	handler := newServer(ctx, setup, settings, token, host)
	if slices.ContainsFunc(setup.Triggers, func(t sdk.Trigger) bool { return t.WebhookSecret != "" }) {
		expiring, stop := context.WithCancel(ctx)
		defer stop()
		go handler.expireBodies(expiring)
	}
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(setup.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerPatience, ReadTimeout: patience, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 4 * maxHeaderBytes, // net/http's own refusal is not JSON
	}
	setup.Log.Info(Listening, "url", "http://"+listener.Addr().String(), "token_in", place)
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		setup.Log.Warn("other machines can connect, and HTTP shows the token to the network: put a proxy with TLS in front")
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(impatientListener{listener}) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	lastWords, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second/2)
	defer cancel()
	_ = server.Shutdown(lastWords) // whoever is still there is cut off
	return server.Close()
}
