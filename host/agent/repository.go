package agent

import (
	"context"
	"time"

	"taskhost/host/workspace/worktree"
)

const (
	repositoryTopic = "git status"
	// statusTime bounds what git status may add to the wait for a task's first reply.
	statusTime = 2 * time.Second
)

// describeRepository tells the model the branch and the state of the working tree. It does so once,
// and again after a compaction. A note in the conversation, unlike the system prompt, leaves the cache as it is.
func (r *run) describeRepository(ctx context.Context) error {
	if !r.guide.InRepository || r.context.Noted(repositoryTopic) {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, statusTime)
	defer cancel()
	status, err := worktree.Status(limited, r.guide.Folder, r.ToolEnv())
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return r.tell(repositoryTopic, "The working folder is in a git repository.")
	}
	return r.tell(repositoryTopic, "This is `git status` as of now. It will not be updated.\n\n"+status)
}
