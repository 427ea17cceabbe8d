package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/maestro-workflows/maestro/core/secret"
	"github.com/maestro-workflows/maestro/core/store"
	"github.com/maestro-workflows/maestro/sdk"
)

// The values of a session, under keys that start with its id.
const windowKey, directoryKey = "/window", "/directory"

// Memory is a project's sessions.
type Memory struct {
	store  *store.Client
	values store.Values
	vault  *secret.Vault
}

// NewMemory returns the sessions in from. What is added to them has vault's
// secrets masked for good; a caller that adds nothing needs no vault.
func NewMemory(from *store.Client, vault *secret.Vault) *Memory {
	return &Memory{from, from.Values("sessions"), vault}
}

func idOf(key string) string {
	hash := sha256.Sum256([]byte(key))
	return hex.EncodeToString(hash[:16])
}

// window says which part of a session a turn reads.
type window struct {
	// Summary stands for the exchanges before the number From.
	Summary string `json:"summary,omitempty"`
	From    int    `json:"from"`
	// Cut and Cleared are the session's length when From last moved, and when it was last cleared.
	Cut     int `json:"cut"`
	Cleared int `json:"cleared,omitempty"`
	// ClearedAt is the last use of a session that has no exchange left to tell it.
	ClearedAt time.Time `json:"cleared_at,omitzero"`
}

func (m *Memory) window(ctx context.Context, id string) (w window, _ error) {
	text, err := m.values.Get(ctx, id+windowKey)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &w)
	}
	return w, err
}

func (m *Memory) setWindow(ctx context.Context, id string, w window) error {
	data, _ := json.Marshal(w) // it is plain data
	return m.values.Put(ctx, map[string]string{id + windowKey: string(data)})
}

func (m *Memory) read(key string, from int) (exchanges []Exchange, _ error) {
	for entry, err := range m.store.Session(idOf(key), from) {
		var exchange Exchange
		if err == nil {
			err = fastjson.Unmarshal(entry.Value, &exchange) // each turn reads all that the model is shown
		}
		if err != nil {
			return nil, fmt.Errorf("reading the session %q: %w", key, err)
		}
		exchanges = append(exchanges, exchange)
	}
	return exchanges, nil
}

// History returns the messages of the last so many turns, or with 0 of all. It waits for nobody.
func (m *Memory) History(ctx context.Context, key string, turns int) ([]sdk.Message, error) {
	w, err := m.window(ctx, idOf(key))
	if err != nil {
		return nil, err
	}
	end, err := m.store.SessionEnd(idOf(key))
	// A turn may also have left marks, which hold no messages, so it takes a few tries.
	for span := min(turns, end); err == nil; span *= 2 {
		from := max(w.Cleared, end-span)
		if turns <= 0 {
			from = w.Cleared
		}
		var exchanges []Exchange
		exchanges, err = m.read(key, from)
		if messages, enough := lastTurns(messagesOf(exchanges), turns); enough || from == w.Cleared {
			return messages, err
		}
	}
	return nil, err
}

func lastTurns(messages []sdk.Message, turns int) (_ []sdk.Message, enough bool) {
	for i, message := range slices.Backward(messages) {
		if message.Role == sdk.RoleUser && message.From == "" {
			if turns--; turns == 0 {
				return messages[i:], true
			}
		}
	}
	return messages, false
}

// Clear deletes a session's messages. The numbers of its exchanges go on where they were.
func (m *Memory) Clear(ctx context.Context, key string) error {
	if !m.store.Exists() {
		return nil
	}
	id := idOf(key)
	unlock, err := m.store.LockSession(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	// No exchange is read, so that this is the cure for a damaged one.
	w, err := m.window(ctx, id)
	if err != nil {
		return err
	}
	end, err := m.store.SessionEnd(id)
	if end = max(end, w.From); end == 0 || err != nil {
		return err
	}
	return m.empty(ctx, id, end, time.Now().UTC())
}

// empty moves the window first, so that a session is never read with a part of its exchanges gone.
func (m *Memory) empty(ctx context.Context, id string, end int, at time.Time) error {
	if err := m.setWindow(ctx, id, window{From: end, Cut: end, Cleared: end, ClearedAt: at}); err != nil {
		return err
	}
	return m.store.Forget(id, end)
}

// Directory returns what SetDirectory was last given.
func (m *Memory) Directory(ctx context.Context, key string) (string, error) {
	return m.values.Get(ctx, idOf(key)+directoryKey)
}

// SetDirectory needs no turn in the session, since the agent whose turn it is calls it.
func (m *Memory) SetDirectory(ctx context.Context, key, dir string) error {
	return m.values.Put(ctx, map[string]string{idOf(key) + directoryKey: dir})
}

// Scratch returns the path of a folder of the session's own. It need not exist.
func (m *Memory) Scratch(key string) string { return m.store.Scratch(idOf(key)) }
