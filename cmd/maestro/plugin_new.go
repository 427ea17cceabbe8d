package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/cmd/internal/scaffold"
	"github.com/maestro-workflows/maestro/cmd/internal/wiring"
)

func pluginNewCommand() *cobra.Command {
	var kind, lang string
	command := &cobra.Command{
		Use:   "new NAME",
		Short: "Write the project of a new plugin in ./NAME",
		Long: `Write the project of a new plugin in ./NAME, with a test and a workflow that tries it.
A tool builds as sandboxed WASM. A runner or a channel is a native program, and is written in Go.`,
		Example: "  maestro plugin new tickets --lang rust\n  maestro plugin new gateway --kind runner\n  maestro plugin new pager --kind channel",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return newPlugin(args[0], kind, lang) },
	}
	command.Flags().StringVar(&kind, "kind", "tool", "what the plugin offers: "+strings.Join(scaffold.Kinds(), ", "))
	command.Flags().StringVar(&lang, "lang", "go", "its language: "+strings.Join(scaffold.Languages("tool"), ", "))
	completeFlag(command, "kind", oneOf(scaffold.Kinds()...))
	completeFlag(command, "lang", oneOf(scaffold.Languages("tool")...))
	return command
}

func newPlugin(name, kind, lang string) error {
	project, err := scaffold.New(name, kind, lang)
	if err != nil {
		return usageError(err.Error())
	}
	for _, builtin := range wiring.Builtins {
		if builtin.Name == name {
			return usageError(name + " is a built-in plugin: choose another name")
		}
	}
	here, err := filepath.Abs(".")
	if err != nil {
		return err
	}
	if err := project.Write(here); errors.Is(err, fs.ErrExist) {
		return usageError("./" + name + " already exists: choose another name, or move it away")
	} else if err != nil {
		return err
	}
	fmt.Printf("Wrote ./%[1]s. To test, build and try it:\n\n  cd %[1]s\n  %s\n", name, strings.Join(project.Next(), "\n  "))
	return nil
}
