package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func statusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "status",
		Short:             "Show whether a host runs, what it does, and disk use",
		Long:              "Show whether a host runs, what it does, and disk use. It never starts a host or keeps one alive.",
		Example:           "  taskhost status --json | jq .running",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := profile()
		if err != nil {
			return err
		}
		status := struct {
			Running bool `json:"running"`
			*wire.HostStatus
			Profile string `json:"profile"`
			Disk    int64  `json:"disk_bytes"`
		}{Profile: p.Data, Disk: diskUse(p.Data)}
		if host, err := client.Status(cmd.Context(), a.clientOptions()); err == nil {
			status.Running, status.HostStatus = true, &host
		} else if !errors.Is(err, client.ErrNoHost) {
			return err
		}
		if a.json {
			return a.printJSON(status)
		}
		rows := append(hostRows(status.HostStatus), term.Cells("Profile", p.Data), term.Cells("Disk", term.Bytes(status.Disk)))
		return term.Table(a.stdout, nil, rows)
	}
	return cmd
}

func hostRows(h *wire.HostStatus) [][]term.Cell {
	if h == nil {
		return [][]term.Cell{term.Cells("Host", "not running; any command that needs one starts it")}
	}
	how := "in the foreground"
	if h.OnDemand {
		how = "on demand"
	}
	rows := [][]term.Cell{
		term.Cells("Host", fmt.Sprintf("running %s for %s, pid %d", how, time.Since(h.Started).Round(time.Second), h.PID)),
		term.Cells("Build", fmt.Sprintf("%s, protocol %d", h.Build, h.Protocol)),
		term.Cells("Account", h.Account),
		term.Cells("Work", fmt.Sprintf("%s, %s, %s with background jobs",
			term.Count(h.Clients, "client"), term.Count(len(h.Runs), "run"), term.Count(h.Jobs, "task"))),
	}
	for _, run := range h.Runs {
		rows = append(rows, term.Cells("Run", term.Join("task "+run.Task.String(), run.Engine, run.Profile)))
	}
	if h.Storage != "" {
		rows = append(rows, term.Cells("Problem", h.Storage))
	}
	return rows
}

// diskUse adds up the files of a profile: the log, its backups and host.log.
// Folders are left out, since a task's worktree is the project's.
func diskUse(folder string) (total int64) {
	entries, _ := os.ReadDir(folder) // A new profile has no folder yet.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
	}
	return total
}
