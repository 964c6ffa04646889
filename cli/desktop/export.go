package desktop

import (
	"net/http"
	"strings"

	"taskhost/host/client"
)

// export serves TASK.md as Markdown, and TASK with any other ending as an archive.
func export(w http.ResponseWriter, r *http.Request, c *client.Client) error {
	id, format, _ := strings.Cut(r.PathValue("file"), ".")
	task, err := taskIn(id)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if format == "md" {
		return client.ExportMarkdown(r.Context(), c, task, w)
	}
	return client.Export(r.Context(), c, task, w)
}
