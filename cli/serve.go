package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"taskhost/host"
	"taskhost/host/agent"
	"taskhost/host/agent/model/provider"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/external"
	"taskhost/host/ipc"
	"taskhost/host/logfile"
	"taskhost/host/sandbox/proc"
	"taskhost/host/server"
	"taskhost/host/tools"
)

func serveCommand(a *app) *cobra.Command {
	var onDemand bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the host in the foreground",
		Long: `Run the host in the foreground until it is interrupted or told to stop.

You rarely need this: any command starts a host, which exits when it is idle.`,
		Example:     "  TASKHOST_LOG=debug taskhost serve",
		Args:        cobra.NoArgs,
		Annotations: startsAtOnce,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !onDemand {
				return a.serve(cmd.Context(), false, func(p ipc.Profile) { a.notef("Serving %s (pid %d). Ctrl-C stops.", p.Data, os.Getpid()) })
			}
			config.LiftSoftLimits()
			err := a.serve(cmd.Context(), true, func(ipc.Profile) { ipc.Ready(nil) })
			ipc.Ready(err)
			if errors.Is(err, ipc.ErrOwned) {
				return nil
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&onDemand, "on-demand", false, "tell the client that started this host when it listens, and exit when idle")
	cmd.Flag("on-demand").Hidden = true
	return cmd
}

// serve wires a host to its engines, and runs it.
func (a *app) serve(ctx context.Context, onDemand bool, listening func(ipc.Profile)) error {
	p, err := profile()
	if err != nil {
		return err
	}
	owner, err := ipc.Own(ctx, p)
	if err != nil {
		return fmt.Errorf("%s: %w", p.Data, err)
	}
	defer owner.Release()
	proc.Succeed(filepath.Join(p.Data, "commands.lock")) // Recovery must see all that a crashed host's commands did.
	conf, err := config.Load(p.ConfigFile())
	if err != nil {
		conf = &config.Config{} // whoever needs the config is told; history stays readable
	}
	level, err := conf.LogLevel(os.Environ())
	if err != nil {
		return err
	}
	logger, logFile, err := logfile.Open(p.LogFile(), level)
	if err != nil {
		return err
	}
	defer logFile.Close()
	slog.SetDefault(logger) // Recovered panics are reported there.

	// crypto/x509 would add these to the system's authorities, for every client.
	if err := errors.Join(os.Unsetenv("SSL_CERT_FILE"), os.Unsetenv("SSL_CERT_DIR")); err != nil {
		return err
	}
	models := provider.NewCatalog(filepath.Join(p.Data, "models"))
	defer models.Close()
	h, err := host.New(ctx, host.Options{
		Profile: p, Build: client.Version(), OnDemand: onDemand, Logger: logger, Models: models,
		Builtin: &agent.Engine{Models: models}, Shell: tools.Shell{}, External: &external.Engine{Build: client.Version()},
	})
	if err != nil {
		return err
	}
	s := server.New(h, logger)
	<-a.caught
	listener, err := owner.Listen()
	if err == nil {
		listening(p)
		logger.Info("started", "build", client.Version(), "pid", os.Getpid(), "on_demand", onDemand)
		s.Accept(ctx, listener)
	}
	err = errors.Join(err, s.Close())
	logger.Info("stopped", "error", err)
	return err
}
