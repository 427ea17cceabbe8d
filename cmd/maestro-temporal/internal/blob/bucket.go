package blob

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/maestro-workflows/maestro/sdk/memo"
)

// S3Keys are the variables that hold the secrets for a bucket.
var S3Keys = []string{"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}

type bucket struct {
	client       *minio.Client
	name, prefix string
}

// clients are kept by their endpoint, for the sake of their connections.
var clients memo.Table[string, *minio.Client]

// openBucket takes the endpoint from this machine, never from a run: its keys go there.
func openBucket(location string) (bucket, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	if name == "" {
		return bucket{}, errors.New("it names no bucket: write s3://BUCKET/PREFIX")
	}
	endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	client, err := clients.Get(endpoint, func() (*minio.Client, error) {
		address, err := url.Parse(endpoint)
		if err != nil || address.Host == "" {
			return nil, errors.New("AWS_ENDPOINT_URL must be a URL, such as https://s3.example.com")
		}
		return minio.New(address.Host, &minio.Options{
			Secure: address.Scheme != "http", Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
			Creds: credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}, &credentials.IAM{}}),
		})
	})
	return bucket{client, name, prefix}, err
}

func (b bucket) put(ctx context.Context, name string, data []byte) error {
	_, err := b.client.PutObject(ctx, b.name, path.Join(b.prefix, name), bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	return err
}

func (b bucket) get(ctx context.Context, name string) ([]byte, error) {
	object, err := b.client.GetObject(ctx, b.name, path.Join(b.prefix, name), minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}
