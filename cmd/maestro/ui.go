package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/maestro-workflows/maestro/core/service"
	"github.com/maestro-workflows/maestro/plugins/channels/rest"
	"github.com/maestro-workflows/maestro/sdk"
	"github.com/maestro-workflows/maestro/sdk/proc"
)

// uiChannel is the origin of the runs that are started from the page of `maestro ui`.
const uiChannel = "ui"

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	var noOpen bool
	command := &cobra.Command{
		Use:   "ui",
		Short: "Open the dashboard in a browser",
		Long: `Open the dashboard in a browser, and serve it until Ctrl-C. While no server works the queue, this process
executes the runs that you start, answer or resume in the page, and nothing else: no trigger fires, and
no other channel starts. ` + "`maestro serve`" + ` can be started and stopped meanwhile.`,
		Args: exactly(),
		RunE: func(command *cobra.Command, _ []string) error {
			keepGoingWithoutReader()
			if err := a.service.CheckState(); err != nil {
				return err
			}
			a.service.Dir = a.service.Root
			token := rand.Text() // it ends with this process, and is never written down
			log := announcer{a.newLogger(slog.LevelWarn).Handler(), func(url string) { a.invite(url, token, !noOpen) }}
			err := a.service.ServeChannel(command.Context(), service.ChannelCall{
				Name: uiChannel, Plugin: rest.Name, Settings: map[string]string{"listen": strconv.Itoa(int(port)), "token": token}, Log: slog.New(log),
				Executes: func(origin sdk.Origin) bool { return origin.Channel == uiChannel }, Adopts: true,
			})
			if command.Context().Err() != nil {
				return nil //nolint:nilerr // Ctrl-C is how it is meant to end
			}
			return err
		},
	}
	command.Flags().Uint16Var(&port, "port", 0, "the `port` of 127.0.0.1 to listen on (default: a free one)")
	command.Flags().BoolVar(&noOpen, "no-open", false, "only print the address")
	return command
}

// invite prints a link that signs a browser in, and another at each Enter.
func (a *app) invite(url, token string, open bool) {
	fmt.Fprintf(os.Stderr, "The dashboard is at %s/ui/ until Ctrl-C.\n", url)
	if !a.service.Served() {
		fmt.Fprintln(os.Stderr, "No server is running, so this process executes the runs that you start there.")
	}
	fmt.Fprintf(os.Stderr, "This link signs one browser in, within %.0f minutes. Press Enter for another.\n", rest.CodeLife.Minutes())
	fmt.Println(rest.SignInLink(url, token))
	if open {
		go openBrowser(rest.SignInLink(url, token))
	}
	if isTerminal(os.Stdin) && proc.LendInput(os.Stdin) {
		go func() {
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				fmt.Println(rest.SignInLink(url, token))
			}
		}()
	}
}

func openBrowser(link string) {
	opener := []string{"xdg-open"}
	switch runtime.GOOS {
	case "darwin":
		opener = []string{"open"}
	case "windows":
		opener = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	proc.StopAdopting() // or a browser that the opener leaves behind would end with this process
	process, err := proc.Detach(proc.Command{Args: append(opener, link), Env: os.Environ()})
	if err != nil || process.Wait().Code != 0 {
		fmt.Fprintln(os.Stderr, "No browser could be opened: open the link yourself.")
	}
}

// announcer takes the channel's address from its log, since only the channel knows a port that was free.
type announcer struct {
	slog.Handler
	listening func(url string)
}

func (announcer) Enabled(context.Context, slog.Level) bool { return true }

func (a announcer) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if record.Message == rest.Listening && attr.Key == "url" {
			a.listening(attr.Value.String())
		}
	}
	if !a.Handler.Enabled(ctx, record.Level) {
		return nil
	}
	return a.Handler.Handle(ctx, record)
}
