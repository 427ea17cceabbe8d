// Package trees keeps the files of a run on a git remote that all workers share.
package trees

import (
	"context"
	"errors"
)

type Origin struct {
	URL    string `json:"url"`
	Commit string `json:"commit"`
	Root   string `json:"root,omitempty"`
}

type ConflictError struct{ Files []string }

func (e *ConflictError) Error() string { return "conflict" }

type Run struct{ id string }

type Checkout struct{ top string }

func Find(ctx context.Context, projectRoot string) (origin Origin, notice string, err error) {
	return Origin{}, "", errors.ErrUnsupported
}
func Open(cache, runID string, origin Origin) *Run               { return &Run{runID} }
func (r *Run) Branch() string                                    { return "maestro/" + r.id }
func (r *Run) Begin(ctx context.Context) error                   { return errors.ErrUnsupported }
func (r *Run) Fork(ctx context.Context, name, from string) error { return errors.ErrUnsupported }
func (r *Run) Enter(ctx context.Context, name string) (*Checkout, error) {
	return nil, errors.ErrUnsupported
}
func (c *Checkout) Top() string                    { return c.top }
func (c *Checkout) Save(ctx context.Context) error { return errors.ErrUnsupported }
func (c *Checkout) Close()                         {}
func (r *Run) View(ctx context.Context, name string) (top string, err error) {
	return "", errors.ErrUnsupported
}
func (r *Run) Finish(ctx context.Context, name, into string, merge bool) (patch *string, err error) {
	return nil, errors.ErrUnsupported
}
func (r *Run) Release(ctx context.Context, name string) (kept string, err error) {
	return "", errors.ErrUnsupported
}
func (r *Run) Tidy(ctx context.Context) error { return errors.ErrUnsupported }
func (r *Run) Close()                         {}
