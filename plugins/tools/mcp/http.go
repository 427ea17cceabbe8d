package mcp

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maestro-workflows/maestro/plugins/internal/endpoint"
	"github.com/maestro-workflows/maestro/sdk"
)

func (s *server) transport(l *link) (_ mcp.Transport, err error) {
	if s.URL == "" {
		if l.child, err = startChild(s.settings, s.audience.say); err != nil {
			return nil, err
		}
		return l.child.transport, nil
	}
	endpoint, err := url.Parse(s.URL)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("its url must start with http:// or https:// and a host")
	}
	return &mcp.StreamableClientTransport{
		Endpoint: s.URL, HTTPClient: &http.Client{Transport: origin{endpoint, s.Headers}},
		MaxRetries: 1, DisableStandaloneSSE: true, MaxEventSize: sdk.MaxValueBytes,
	}, nil
}

// origin adds a server's headers, and lets no redirect take them, or a call's arguments, elsewhere.
type origin struct {
	url     *url.URL
	headers map[string]*string
}

func (o origin) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != o.url.Scheme || request.URL.Host != o.url.Host {
		return nil, fmt.Errorf("it redirects to %s: if you trust that, make it the url", request.URL.Host)
	}
	request = request.Clone(request.Context())
	for name, value := range o.headers {
		if value != nil {
			request.Header.Set(name, *value)
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		_ = response.Body.Close()
		return nil, errors.New("it answered 401 Unauthorized: give it a valid token in headers")
	}
	// The library bounds only the events of a stream.
	if err == nil && !endpoint.IsStream(response) {
		response.Body = boundedBody{http.MaxBytesReader(nil, response.Body, sdk.MaxValueBytes)}
	}
	return response, err
}

type boundedBody struct{ io.ReadCloser }

func (b boundedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = tooLarge()
	}
	return n, err
}

func tooLarge() error {
	return fmt.Errorf("it sent a message over the limit of %d MiB: ask it for less", sdk.MaxValueBytes>>20)
}
