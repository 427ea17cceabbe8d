package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/blob"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/flow"
	"github.com/maestro-workflows/maestro/cmd/maestro-temporal/internal/history"
	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/sdk"
)

// connection has the flags of Temporal's own CLI, which win over its variables and its file.
type connection struct {
	taskQueue string
	load      envconfig.LoadClientConfigProfileOptions
	given     envconfig.ClientConfigProfile
	tls       envconfig.ClientConfigTLS
	set       *pflag.FlagSet
}

func (c *connection) flags(flags *pflag.FlagSet) {
	c.set = flags
	flags.StringVar(&c.taskQueue, "task-queue", "maestro", "the `name` of Temporal's task queue, which keeps projects in one namespace apart")
	flags.StringVar(&c.given.Address, "address", "", "Temporal's `HOST:PORT` (default localhost:7233)")
	flags.StringVarP(&c.given.Namespace, "namespace", "n", "", "Temporal's `namespace` (default default)")
	flags.StringVar(&c.given.APIKey, "api-key", "", "the API `key`; other users can see it here, and not in TEMPORAL_API_KEY")
	flags.StringVar(&c.given.Authority, "client-authority", "", "gRPC's :authority `header`")
	flags.StringToStringVar(&c.given.GRPCMeta, "grpc-meta", nil, "headers for each request, as `KEY=VALUE`")
	flags.StringVar(&c.load.ConfigFilePath, "config-file", "", "read this `file` in place of temporal.toml")
	flags.StringVar(&c.load.ConfigFileProfile, "profile", "", "the `profile` of that file")
	flags.BoolVar(&c.load.DisableFile, "disable-config-file", false, "do not read that file")
	flags.BoolVar(&c.load.DisableEnv, "disable-config-env", false, "do not read the TEMPORAL_ variables")
	flags.Bool("tls", false, "use TLS, which an API key or any other TLS option implies")
	flags.StringVar(&c.tls.ClientCertPath, "tls-cert-path", "", "the client's certificate `file`")
	flags.StringVar(&c.tls.ClientKeyPath, "tls-key-path", "", "the client's key `file`")
	flags.StringVar(&c.tls.ServerCACertPath, "tls-ca-path", "", "the `file` of the server's certificate authority")
	for name, data := range map[string]*[]byte{"cert": &c.tls.ClientCertData, "key": &c.tls.ClientKeyData, "ca": &c.tls.ServerCACertData} {
		flags.Func("tls-"+name+"-data", "the `PEM` in place of --tls-"+name+"-path", func(text string) error { *data = []byte(text); return nil })
	}
	flags.StringVar(&c.tls.ServerName, "tls-server-name", "", "the `name` that the server's certificate must have")
	flags.BoolVar(&c.tls.DisableHostVerification, "tls-disable-host-verification", false, "accept any server's certificate")
}

// parse takes temporal://HOST:PORT/NAMESPACE, with flags as its query.
func (c *connection) parse(on string) error {
	const form = "write temporal://HOST:PORT/NAMESPACE"
	target, err := url.Parse(on)
	if err != nil || !strings.EqualFold(target.Scheme, "temporal") || target.Opaque != "" {
		return sdk.Invalidf("--on is not an address of Temporal: %s", form)
	}
	if target.User != nil || slices.ContainsFunc([]string{"api-key", "tls-key-data", "grpc-meta"}, target.Query().Has) {
		return sdk.Invalidf("--on takes no secret, since it is shown: set TEMPORAL_API_KEY, or use a profile of temporal.toml")
	}
	c.flags(pflag.NewFlagSet("", pflag.ContinueOnError))
	c.given.Address, c.given.Namespace = target.Host, strings.Trim(target.Path, "/")
	if target.Host != "" && target.Port() == "" {
		c.given.Address += ":7233"
	}
	for name, values := range target.Query() {
		for _, value := range values {
			if flag := c.set.Lookup(name); flag != nil {
				value = cmp.Or(value, flag.NoOptDefVal)
			}
			if err := c.set.Set(name, value); err != nil {
				return sdk.Invalidf("--on: %v. After its ? come the connection's flags of `maestro-temporal worker`, such as task-queue=NAME", err)
			}
		}
	}
	return nil
}

func (c *connection) profile() (envconfig.ClientConfigProfile, error) {
	p, err := envconfig.LoadClientConfigProfile(c.load)
	p.Address, p.Namespace = cmp.Or(c.given.Address, p.Address, client.DefaultHostPort), cmp.Or(c.given.Namespace, p.Namespace, client.DefaultNamespace)
	p.APIKey, p.Authority = cmp.Or(c.given.APIKey, p.APIKey), cmp.Or(c.given.Authority, p.Authority)
	if p.GRPCMeta == nil {
		p.GRPCMeta = map[string]string{}
	}
	maps.Copy(p.GRPCMeta, c.given.GRPCMeta)
	tls, flagged := *cmp.Or(p.TLS, &envconfig.ClientConfigTLS{}), false
	c.set.Visit(func(flag *pflag.Flag) { flagged = flagged || strings.HasPrefix(flag.Name, "tls") })
	if !flagged {
		return p, err
	}
	replace := func(path *string, data *[]byte, givenPath string, givenData []byte) {
		if givenPath != "" || givenData != nil {
			*path, *data = givenPath, givenData
		}
	}
	replace(&tls.ClientCertPath, &tls.ClientCertData, c.tls.ClientCertPath, c.tls.ClientCertData)
	replace(&tls.ClientKeyPath, &tls.ClientKeyData, c.tls.ClientKeyPath, c.tls.ClientKeyData)
	replace(&tls.ServerCACertPath, &tls.ServerCACertData, c.tls.ServerCACertPath, c.tls.ServerCACertData)
	tls.ServerName, tls.DisableHostVerification = cmp.Or(c.tls.ServerName, tls.ServerName), c.tls.DisableHostVerification || tls.DisableHostVerification
	tls.Disabled = c.set.Changed("tls") && c.set.Lookup("tls").Value.String() == "false"
	p.TLS = &tls
	return p, err
}

// dial writes the warnings of Temporal's SDK to warnings.
func (c *connection) dial(ctx context.Context, identity string, warnings io.Writer) (history.Server, error) {
	profile, err := c.profile()
	var options client.Options
	if err == nil {
		options, err = profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	}
	if err != nil {
		return history.Server{}, sdk.Invalidf("the settings for Temporal: %v", err)
	}
	options.Identity, options.Logger = identity, log.NewStructuredLogger(slog.New(slog.NewTextHandler(warnings, &slog.HandlerOptions{Level: slog.LevelWarn})))
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	connected, err := client.DialContext(ctx, options)
	if err != nil {
		return history.Server{}, sdk.Invalidf("cannot reach Temporal at %s: %v\nCheck the address, TLS and the API key. For a trial, `temporal server start-dev` serves localhost:7233.", profile.Address, err)
	}
	if _, err := connected.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: profile.Namespace}); err != nil {
		connected.Close()
		return history.Server{}, sdk.Invalidf("cannot use the namespace %s at %s: %v\n`temporal operator namespace list` shows those there are.", profile.Namespace, profile.Address, err)
	}
	return history.Server{Client: connected, Namespace: profile.Namespace}, nil
}

// openService keeps the keys of Temporal and of the bucket from agents, and out of output.
func openService(root string) (*service.Service, error) {
	config, err := wiring.Config(root)
	if err != nil {
		return nil, fmt.Errorf("the project: %w", err)
	}
	if config.Keys = []string{"TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA"}; blob.InS3(os.Getenv(flow.BlobsVariable)) {
		config.Keys = append(config.Keys, blob.S3Keys...)
	}
	return service.New(config), nil
}
