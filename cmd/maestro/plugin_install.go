package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/cmd/internal/install"
	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
	"github.com/maestro-workflows/maestro/internal/render"
	"github.com/maestro-workflows/maestro/sdk"
)

// installing gives a command an installer, and the flags that it takes.
func (a *app) installing(command *cobra.Command, asks bool, work func(context.Context, *install.Installer, []string) error) *cobra.Command {
	var file string
	var yes bool
	command.Flags().StringVar(&file, "file", "", "the `workflow` that holds the plugin block (default: maestro.hcl)")
	if asks {
		command.Flags().BoolVarP(&yes, "yes", "y", false, "agree without being asked")
	}
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		installer := &install.Installer{Service: a.service, Log: os.Stderr, Confirm: confirmInstall()}
		if yes {
			installer.Confirm = func(context.Context) error { return nil }
		}
		if file != "" {
			if installer.File, err = wiring.RealPath(file); err != nil {
				return usageError(fmt.Sprintf("--file must be a workflow that exists: %v", err))
			}
		}
		return work(command.Context(), installer, args)
	}
	return command
}

func confirmInstall() func(context.Context) error {
	asker, isPerson := withAsker(nil).(terminalAsker)
	return func(ctx context.Context) error {
		if !isPerson {
			return usageError("there is no terminal to ask on: if you agree to the above, add --yes")
		}
		answer, err := asker.converse(ctx, sdk.Question{Text: "Install it?", Step: "install", Expects: "y/N", Check: func(string) error { return nil }})
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return errors.New("you did not agree")
		}
		return nil
	}
}

func (a *app) pluginInstallCommand() *cobra.Command {
	var options install.Options
	command := a.installing(&cobra.Command{
		Use:   "install [SOURCE]",
		Short: "Install a plugin, or all that the project names",
		Long: `Install shows a plugin's source, its hash and what it wants, and asks. It then adds its
block to maestro.hcl and pins it in maestro.lock. With no SOURCE, it installs what those say.`,
		Example: `  maestro plugin install ./words.wasm
  maestro plugin install 'https://example.com/words_{os}_{arch}.tar.gz'
  maestro plugin install 'git::https://example.com/words.git?ref=v1.0.0'
  maestro plugin install oci://registry.example.com/words:1.0.0
  maestro plugin install --dev ./words`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}, true, func(ctx context.Context, installer *install.Installer, args []string) error {
		switch {
		case len(args) == 1:
			return installer.Install(ctx, args[0], options)
		case options != install.Options{}:
			return usageError("--name, --dev and --native are for one plugin: give its SOURCE")
		}
		return installer.Restore(ctx)
	})
	command.Flags().StringVar(&options.Name, "name", "", "the block's `name` (default: the plugin's own)")
	command.Flags().BoolVar(&options.Dev, "dev", false, "trust the path on this machine, however its file changes")
	command.Flags().BoolVar(&options.Native, "native", false, "build Go source as a program, not as WASM")
	return command
}

func (a *app) pluginUpdateCommand() *cobra.Command {
	return a.installing(&cobra.Command{
		Use:     "update [NAME [SOURCE]]",
		Short:   "Fetch plugins again, and pin what their sources give now",
		Example: `  maestro plugin update words 'git::https://example.com/words.git?ref=v1.1.0'`,
		Args:    cobra.MaximumNArgs(2),
	}, true, func(ctx context.Context, installer *install.Installer, args []string) error {
		args = append(args, "", "")
		return installer.Update(ctx, args[0], args[1])
	})
}

func (a *app) pluginRemoveCommand() *cobra.Command {
	return a.installing(&cobra.Command{
		Use:   "remove NAME",
		Short: "Take a plugin out of the project, and stop trusting it",
		Args:  exactly("NAME"),
	}, false, func(ctx context.Context, installer *install.Installer, args []string) error {
		return installer.Remove(ctx, args[0])
	})
}

func (a *app) pluginListCommand() *cobra.Command {
	return a.jsonFlag(a.installing(&cobra.Command{
		Use:   "list",
		Short: "List the project's third-party plugins",
		Args:  exactly(),
	}, false, func(_ context.Context, installer *install.Installer, _ []string) error {
		plugins, err := installer.List()
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(plugins)
		case len(plugins) == 0:
			fmt.Fprintln(os.Stderr, "The project has no plugins. Add one with `maestro plugin install SOURCE`.")
			return nil
		}
		rows := make([][]string, len(plugins))
		for i, p := range plugins {
			rows[i] = []string{p.Name, p.Version, string(p.Kind), string(p.State), p.Source}
		}
		render.Table(os.Stdout, []string{"NAME", "VERSION", "KIND", "STATE", "SOURCE"}, rows, os.Getenv)
		return nil
	}))
}
