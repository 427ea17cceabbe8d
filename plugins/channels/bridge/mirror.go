package bridge

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"

	"github.com/maestro-workflows/maestro/sdk"
)

// mirror shows each change of a task. A new folder gets all tasks that are stored.
func (b *bridge) mirror(ctx context.Context, folderID string, wait bool) error {
	saved, err := b.state.Get(ctx, cursorKey)
	if err != nil {
		return err
	}
	cursor, same := strings.CutPrefix(saved, folderID+" ")
	if !same {
		cursor = sdk.FromStart
	}
	for {
		changes, err := b.runs.Changes(ctx, cursor, wait)
		if err != nil {
			return err
		}
		for _, run := range changes.Runs {
			if run.Kind != sdk.KindTask || !run.Queued { // one that an agent in chat waits for is in a clone
				continue
			}
			if err := b.take(ctx, func(t *turn) error { return t.update(ctx, owner{ID: run.ID, Started: run.StartedAt}) }); err != nil {
				return err
			}
		}
		if changes.Pruned {
			if err := b.sweep(ctx); err != nil {
				return err
			}
		}
		if changes.Cursor != cursor {
			if err := b.state.Put(ctx, map[string]string{cursorKey: folderID + " " + changes.Cursor}); err != nil {
				return err
			}
		}
		if cursor = changes.Cursor; !wait && !changes.More {
			return nil
		}
	}
}

// update shows a run as it is now.
func (t *turn) update(ctx context.Context, o owner) error {
	// What was dropped under its name until now was written before its end could be seen.
	name, err := t.state.Get(ctx, o.nameKey())
	if err == nil && name != "" {
		err = t.notice(ctx, pending, name)
	}
	if err == nil {
		err = t.settleClaims(ctx)
	}
	if err != nil {
		return err
	}
	return t.refresh(ctx, o)
}

func (t *turn) refresh(ctx context.Context, o owner) error {
	run, err := t.runOf(ctx, o)
	if err != nil {
		return err
	} else if run == nil {
		return t.forget(ctx, o.nameKey())
	}
	return t.show(ctx, *run)
}

// show puts a run's file where it belongs, and nowhere else.
func (t *turn) show(ctx context.Context, run sdk.Run) error {
	task, part := taskOf(run), partOf(run.Status)
	data, o := task.encode(part), owner{run.ID, run.StartedAt, task.work()}
	name, err := t.state.Get(ctx, o.nameKey())
	if err != nil {
		return err
	}
	if name == "" {
		name = nameOf(run.ID)
		if file := run.Origin.Labels[labelFile]; run.Origin.Channel == Name && isTaskName(file) && file == filepath.Base(file) {
			name, o.Work = file, run.Origin.Labels[labelWork]
		}
		if err := t.vacate(ctx, name); err != nil {
			return err
		}
		entries := map[string]string{o.nameKey(): name, ownerKeys + name: o.encode()}
		if part == pending {
			entries[shownKeys+name] = digest(data)
		}
		if err := t.state.Put(ctx, entries); err != nil {
			return err
		}
	}
	if part == pending {
		return t.showPending(ctx, name, data)
	}
	return t.showBegun(ctx, part, name, data)
}

// showPending notes the file in the state before it can be found, or it would pass for a new task.
func (t *turn) showPending(ctx context.Context, name string, data []byte) error {
	if err := t.removeBut(pending, name); err != nil {
		return err
	}
	shown, err := t.state.Get(ctx, shownKeys+name)
	if err == nil && shown != digest(data) {
		if err = t.withdraw(ctx, name); err == nil {
			err = t.state.Put(ctx, map[string]string{shownKeys + name: digest(data)})
		}
	}
	if err != nil || t.has(pending, name) {
		return err
	}
	if err := t.draft(data); err != nil {
		return err
	}
	return t.offer(pending, name)
}

// showBegun is for every part but pending/, whose file must be gone before the state forgets it.
func (t *turn) showBegun(ctx context.Context, part, name string, data []byte) error {
	changes, fresh := map[string]string{}, true
	if part != running {
		folderID, _ := t.ReadFile(idFile) // without one, the folder is new
		mark := string(folderID) + " " + digest(data)
		before, err := t.state.Get(ctx, endedKeys+name)
		if err != nil {
			return err
		}
		if fresh = before != mark; fresh {
			changes[endedKeys+name] = mark
		}
	}
	if old := t.read(part + "/" + name); old == nil && fresh || old != nil && !bytes.Equal(old.data, data) {
		if err := t.draft(data); err != nil {
			return err
		}
		if err := t.withdraw(ctx, name); err != nil {
			return err
		}
		if err := t.move(draftFile, part+"/"+name); err != nil {
			return err
		}
	}
	if err := t.removeBut(part, name); err != nil {
		return err
	}
	shown, err := t.state.Get(ctx, shownKeys+name)
	if shown != "" {
		changes[shownKeys+name] = ""
	}
	if err != nil || len(changes) == 0 {
		return err
	}
	return t.state.Put(ctx, changes)
}

func (t *turn) removeBut(keep, name string) error {
	for _, part := range []string{running, completed, failed} {
		if part != keep {
			if err := t.remove(part + "/" + name); err != nil {
				return err
			}
		}
	}
	return nil
}

// withdraw takes a run's own file out of pending/. One that replaces it at that instant stays a claim.
func (t *turn) withdraw(ctx context.Context, name string) error {
	before := t.read(pending + "/" + name)
	if before == nil {
		return nil
	}
	if shown, err := t.isShown(ctx, name, before); err != nil || !shown {
		return err
	}
	path, err := t.claim(pending, name)
	if after := t.read(path); err == nil && after != nil && bytes.Equal(after.data, before.data) {
		return t.remove(path)
	}
	return err
}

// vacate frees a name for a new task. The files that had it stay, with a time in their names.
func (t *turn) vacate(ctx context.Context, name string) error {
	o, err := t.ownerOf(ctx, name)
	if err != nil {
		return err
	}
	if err := t.withdraw(ctx, name); err != nil {
		return err
	}
	moved := stamped(name, o.Started)
	for _, part := range []string{running, completed, failed} {
		if info, err := t.Lstat(part + "/" + name); err == nil {
			if o.ID == "" {
				moved = t.freeName(part, name, info.ModTime())
			}
			if err := t.move(part+"/"+name, part+"/"+moved); err != nil {
				return err
			}
		}
	}
	shown, err := t.state.Get(ctx, shownKeys+name)
	if err != nil || o.ID == "" {
		return err
	}
	ended, err := t.state.Get(ctx, endedKeys+name)
	if err != nil {
		return err
	}
	err = t.state.Put(ctx, map[string]string{
		ownerKeys + name: "", shownKeys + name: "", endedKeys + name: "",
		ownerKeys + moved: o.encode(), shownKeys + moved: shown, endedKeys + moved: ended, o.nameKey(): moved,
	})
	if err != nil || shown == "" {
		return err
	}
	return t.refresh(ctx, o)
}
