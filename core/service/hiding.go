package service

import (
	"context"
	"log/slog"
	"slices"

	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/sdk"
)

// hiding keeps secrets out of a log.
type hiding struct {
	slog.Handler
	vault *secret.Vault
}

func (h hiding) WithGroup(name string) slog.Handler {
	return hiding{h.Handler.WithGroup(name), h.vault}
}

func (h hiding) WithAttrs(attrs []slog.Attr) slog.Handler {
	return hiding{h.Handler.WithAttrs(h.hide(attrs)), h.vault}
}

func (h hiding) Handle(ctx context.Context, record slog.Record) error {
	hidden := slog.NewRecord(record.Time, record.Level, h.vault.Hide(record.Message), record.PC)
	hidden.AddAttrs(h.hide(slices.Collect(record.Attrs))...)
	return h.Handler.Handle(ctx, hidden)
}

func (h hiding) hide(attrs []slog.Attr) (hidden []slog.Attr) {
	for _, attr := range attrs {
		switch shown := attr.Value.Resolve(); shown.Kind() {
		case slog.KindGroup:
			attr.Value = slog.GroupValue(h.hide(shown.Group())...)
		case slog.KindString, slog.KindAny:
			attr.Value = slog.StringValue(h.vault.Hide(shown.String()))
		}
		hidden = append(hidden, attr)
	}
	return hidden
}

// hidingState keeps off the disk a secret that an agent passes on.
type hidingState struct {
	sdk.State
	vault *secret.Vault
}

func (s hidingState) Put(ctx context.Context, entries map[string]string) error {
	hidden := map[string]string{}
	for key, text := range entries {
		hidden[key] = s.vault.Hide(text)
	}
	return s.State.Put(ctx, hidden)
}
