// Package blob keeps what is too large for Temporal's history, in a shared folder
// or an S3 bucket. A value travels as a [Parcel], which holds it if it is small.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// MaxInline is the most that a parcel holds itself. With the number of steps
// that can be under way, it bounds what a history can gain at once.
const MaxInline = 12 << 10

// Parcel is compressed JSON, or the name of the blob that has it.
type Parcel struct {
	Data []byte `json:"data,omitempty"`
	Blob string `json:"blob,omitempty"`
}

// IsZero reports whether nothing was packed.
func (p Parcel) IsZero() bool { return p.Data == nil && p.Blob == "" }

// shelf is a place for blobs. What it was given never changes.
type shelf interface {
	put(ctx context.Context, name string, data []byte) error
	get(ctx context.Context, name string) ([]byte, error)
}

// Store has the blobs of one run.
type Store struct {
	shelf         shelf
	location, run string
}

// Open takes a folder's absolute path or s3://BUCKET/PREFIX, and does no I/O.
func Open(location, run string) (*Store, error) {
	shelf, err := shelfAt(location)
	if err != nil {
		return nil, fmt.Errorf("the blob store %s: %w", location, err)
	}
	return &Store{shelf, location, run}, nil
}

// InS3 reports whether a location is a bucket's.
func InS3(location string) bool { return strings.HasPrefix(location, "s3://") }

func shelfAt(location string) (shelf, error) {
	if InS3(location) {
		return openBucket(location)
	}
	return openFolder(location)
}

var (
	// These fail only for an option that is wrong.
	encoder = sync.OnceValue(func() *zstd.Encoder { e, _ := zstd.NewWriter(nil); return e })
	decoder = sync.OnceValue(func() *zstd.Decoder { d, _ := zstd.NewReader(nil); return d })
)

// Pack returns once a value that is large is stored.
func (s *Store) Pack(ctx context.Context, value any) (Parcel, error) {
	return s.pack(ctx, value, MaxInline)
}

// Shelve is Pack, but stores even a small value.
func (s *Store) Shelve(ctx context.Context, value any) (Parcel, error) { return s.pack(ctx, value, 0) }

// Inline packs a value that is known to be small.
func Inline(value any) Parcel {
	data, _ := compress(value) // it is plain data
	return Parcel{Data: data}
}

func compress(value any) ([]byte, error) {
	plain, err := json.Marshal(value)
	return encoder().EncodeAll(plain, nil), err
}

func (s *Store) pack(ctx context.Context, value any, maxInline int) (Parcel, error) {
	data, err := compress(value)
	if err != nil || len(data) <= maxInline {
		return Parcel{Data: data}, err
	}
	parcel := Parcel{Blob: nameOf(data)}
	if err := s.shelf.put(ctx, s.run+"/"+parcel.Blob, data); err != nil {
		return Parcel{}, fmt.Errorf("writing to the blob store %s: %w", s.location, err)
	}
	return parcel, nil
}

func nameOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Unpack decodes a parcel into value.
func (s *Store) Unpack(ctx context.Context, parcel Parcel, value any) (err error) {
	if parcel.Blob != "" {
		if parcel.Data, err = s.shelf.get(ctx, s.run+"/"+parcel.Blob); err != nil {
			return fmt.Errorf("reading the blob store %s: %w. Every worker and client must reach the same one: set MAESTRO_BLOBS to a shared folder or to s3://BUCKET/PREFIX", s.location, err)
		}
		if nameOf(parcel.Data) != parcel.Blob {
			return fmt.Errorf("the blob %s/%s in %s is damaged: restore it from a backup", s.run, parcel.Blob, s.location)
		}
	}
	plain, err := decoder().DecodeAll(parcel.Data, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, value)
}
