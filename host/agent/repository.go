package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"taskhost/host/config"
	"taskhost/host/fault"
	"taskhost/host/gitdir"
	"taskhost/host/workspace/git"
)

const (
	repositoryTopic = "git status"
	branchTopic     = "git branch"
	// statusTime bounds how long git status may run.
	statusTime = 2 * time.Second
	// largeIndex is the size of git's index at about 3,000 files. At 50,000, git status takes over 100 ms.
	largeIndex = 256 << 10
)

// describeRepository tells the model the branch and the state of the working tree. It does so once,
// and again after a compaction. A note in the conversation, unlike the system prompt, leaves the cache as it is.
//
// In a large repository no request waits for git. The model is told the branch at
// once, and the rest at the first step by which git has answered.
func (r *run) describeRepository(ctx context.Context) error {
	if !r.guide.InRepository || r.context.Noted(repositoryTopic) {
		return nil
	}
	if len(r.status) > 0 {
		note := <-r.status
		r.status = nil
		return r.tell(repositoryTopic, note)
	} else if r.status != nil {
		return nil // git has yet to answer
	}
	folder, env := r.guide.Folder, r.ToolEnv()
	gitFolder, _ := gitdir.Folders(r.guide.Project())
	if index, err := os.Stat(filepath.Join(gitFolder, "index")); err != nil || index.Size() < largeIndex {
		note := statusNote(ctx, folder, env, "now")
		if err := ctx.Err(); err != nil {
			return err
		}
		return r.tell(repositoryTopic, note)
	}
	status := make(chan string, 1)
	r.status = status
	r.running.Go(fault.Contain(func() {
		time.Sleep(5 * time.Millisecond) // the request goes first
		status <- statusNote(r.life, folder, env, "before your last steps")
	}, nil))
	head := gitdir.Read(filepath.Join(gitFolder, "HEAD"))
	branch, onBranch := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	if !onBranch || branch == ".invalid" || r.context.Noted(branchTopic) { // with reftable, HEAD names no real branch
		return nil
	}
	return r.tell(branchTopic, "The working folder is in a git repository, on the branch "+strings.ToValidUTF8(branch[:min(len(branch), 200)], "")+".")
}

func statusNote(ctx context.Context, folder string, env config.Env, when string) string {
	ctx, cancel := context.WithTimeout(ctx, statusTime)
	defer cancel()
	status, err := git.Status(ctx, folder, env)
	if err != nil {
		return "The working folder is in a git repository."
	}
	return "This is `git status` as of " + when + ". It will not be updated.\n\n" + status
}
