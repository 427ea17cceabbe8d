package worktree

import (
	"context"
	"os"

	"github.com/maestro-workflows/maestro/internal/disk"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/rawtext"
)

// outcome is an instance's whole change. It takes the patch as a writer.
type outcome struct {
	// Patch is dropped once Size has passed the limit of a value.
	Patch []byte
	Size  int64
	Files []string
}

func (o *outcome) Write(p []byte) (int, error) {
	if o.Size += int64(len(p)); o.Size > sdk.MaxValueBytes {
		o.Patch = nil
	} else {
		o.Patch = append(o.Patch, p...)
	}
	return len(p), nil
}

func (o *outcome) report(kept string) finished {
	result := finished{Files: append([]string{}, o.Files...), released: released{rawtext.Encode(kept)}}
	if o.Size > sdk.MaxValueBytes {
		result.PatchBytes = o.Size
	} else {
		result.Patch = new(rawtext.Encode(string(o.Patch)))
	}
	return result
}

func finish(ctx context.Context, scope sdk.Scope, args finishArguments) (finished, error) {
	in, err := instanceOf(scope, args.Name)
	if err != nil {
		return finished{}, err
	} else if in.Name == "" {
		return finished{}, sdk.Permanentf("there is no worktree called %q: open it first", args.Name)
	}
	unlock, err := in.claim(ctx)
	if err != nil {
		return finished{}, err
	}
	defer unlock()
	if err := in.locked(ctx, in.Common, nil); err != nil {
		return finished{}, err
	}
	switch {
	case !in.Live && in.Outcome != nil:
		return in.close(ctx), nil
	case !in.Live || !disk.Exists(in.path):
		return finished{}, in.gone()
	}

	w, err := in.work(ctx)
	if err != nil {
		return finished{}, err
	}
	result, err := in.describe(ctx, w)
	switch {
	case err != nil:
	case w.empty():
		err = in.locked(ctx, in.Common, func() error {
			// A resumed run opens the name again, and is still owed what was merged.
			if in.Live = false; in.Outcome == nil {
				in.Outcome = result
			}
			return in.save()
		})
	case args.Merge:
		err = in.merge(ctx, w, result)
	default:
		return result.report(in.path), nil
	}
	if err != nil {
		return finished{}, err
	}
	return in.close(ctx), nil
}

// close removes a worktree that holds nothing to save. What it cannot remove
// does not fail the step, and is left for a purge.
func (in *instance) close(ctx context.Context) finished {
	result := in.Outcome.report("")
	_ = in.discard(ctx)
	_ = os.RemoveAll(in.scratch())
	return result
}

func (in *instance) describe(ctx context.Context, w work) (*outcome, error) {
	result := &outcome{}
	for _, c := range w.changes {
		result.Files = append(result.Files, rawtext.Encode(c.Path))
	}
	return result, in.own().Patch(ctx, result, in.Base, w.tree)
}
