package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// cloud stands in for a hosted service, which wants TLS, a client's certificate and a key.
type cloud struct {
	workflowservice.UnimplementedWorkflowServiceServer
}

func (cloud) DescribeNamespace(ctx context.Context, request *workflowservice.DescribeNamespaceRequest) (*workflowservice.DescribeNamespaceResponse, error) {
	if !slices.Contains(metadata.ValueFromIncomingContext(ctx, "authorization"), "Bearer dummy-key") {
		return nil, status.Error(codes.Unauthenticated, "no such key")
	}
	if request.GetNamespace() != "team" {
		return nil, status.Error(codes.NotFound, "no such namespace")
	}
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

func TestConnectionIsSetAsForTemporalsCLI(t *testing.T) {
	service := grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(service, cloud{})
	server := httptest.NewUnstartedServer(service)
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	address, dir := server.Listener.Addr().String(), t.TempDir()
	write := func(name string, data []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	key := write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	file := write("temporal.toml", fmt.Appendf(nil, `[profile.prod]
address = %q
namespace = "team"
api_key = "dummy-key"
[profile.prod.tls]
server_ca_cert_path = %q
client_cert_path = %[2]q
client_key_path = %q
`, address, cert, key))
	keyed := []string{"TEMPORAL_API_KEY=dummy-key"}
	variables := []string{keyed[0], "TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + cert, "TEMPORAL_TLS_CLIENT_CERT_PATH=" + cert, "TEMPORAL_TLS_CLIENT_KEY_PATH=" + key}
	on := "temporal://" + address + "/team"

	for _, test := range []struct {
		name, on string
		env      []string
		want     string
	}{
		{"variables", on, variables, ""},
		{"flags", fmt.Sprintf("%s?tls&tls-ca-path=%s&tls-cert-path=%[2]s&tls-key-path=%s", on, cert, key), keyed, ""},
		{"profile", "temporal://?profile=prod&config-file=" + file, nil, ""},
		{"the address wins", "TEMPORAL://" + address + "/other?profile=prod&config-file=" + file, nil, "no such namespace"},
		{"unknown authority", on, keyed, "certificate"},
		{"other name", on + "?tls-server-name=other.invalid", variables, "certificate"},
		{"no key", on, variables[1:], "no such key"},
		{"key in the address", on + "?api-key=dummy-key", nil, "takes no secret"},
		{"unknown flag", on + "?taskqueue=x", nil, "task-queue=NAME"},
		{"no scheme", address, nil, "temporal://HOST:PORT/NAMESPACE"},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TEMPORAL_") {
					t.Setenv(name, "")
				}
			}
			for _, variable := range append(test.env, "TEMPORAL_CONFIG_FILE="+filepath.Join(dir, "none")) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			var to connection
			err := to.parse(test.on)
			if err == nil {
				connected, failure := to.dial(t.Context(), "", io.Discard)
				if err = failure; err == nil {
					connected.Close()
				}
			}
			if got := fmt.Sprint(err); (err == nil) != (test.want == "") || !strings.Contains(got, test.want) || strings.Contains(got, "dummy-key") {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
