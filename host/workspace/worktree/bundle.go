package worktree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/wire"
	"taskhost/host/workspace/git"
)

// History lists the newest commits of a checkout and of its remote branches, and
// its first commits, which any full clone of the repository has too.
func History(ctx context.Context, env config.Env, folder string) ([]string, error) {
	g := git.Open(ctx, folder, env)
	position(g)
	newest := g.Output("rev-list", "--max-count=1000", "HEAD", "--remotes", "--")
	first := g.Output("rev-list", "--max-parents=0", "HEAD", "--")
	return strings.Fields(newest + first), g.Err()
}

// Pack bundles a worktree's work for a clone of its repository that has these commits.
func Pack(ctx context.Context, r Request, have []string) (wire.WorkBundle, error) {
	if !isHex(strings.Join(have, "")) {
		return wire.WorkBundle{}, errors.New("a commit is named by its hexadecimal id")
	}
	w := r.read(ctx)
	w.checkLandable()
	g := w.checkout
	var shared strings.Builder
	for line := range strings.Lines(g.Input(strings.Join(have, "\n")+"\n").Output("cat-file", "--batch-check=%(objectname) %(objecttype)")) {
		if id, ok := strings.CutSuffix(line, " commit\n"); ok {
			fmt.Fprintf(&shared, "^%s\n", id)
		}
	}
	if shared.Len() == 0 {
		g.Failf("your checkout has no commit in common with %s, so it is not a clone of the same repository", g.Dir)
	}
	pack, err := g.Input(w.commit+"\n"+shared.String()).Try("pack-objects", "--quiet", "--revs", "--stdout")
	if errors.Is(err, git.ErrTooLong) || len(pack) > wire.MaxBundleBytes {
		return wire.WorkBundle{}, fmt.Errorf("the work, with the commits that your checkout lacks, is over %d MiB; fetch those first, or land it there as a branch", wire.MaxBundleBytes>>20)
	}
	return wire.WorkBundle{Version: w.tree, Base: w.Base, Start: w.Start, Files: w.commit, Pack: []byte(pack)}, err
}

// Unpack makes a pending worktree, with bundled work in it, and returns its record. folder is the task's.
func Unpack(ctx context.Context, env config.Env, pending *event.Worktree, folder string, bundle wire.WorkBundle) (*event.Worktree, error) {
	w := new(*pending)
	w.Pending, w.Base, w.Start = false, bundle.Base, bundle.Start
	if bundle.Files == "" || !isHex(bundle.Files) {
		return nil, errors.New("the bundle names no commit")
	}
	checkout, _ := checkoutOf(ctx, env, w)
	checkout.Input(string(bundle.Pack)).Run("unpack-objects", "-q", "--strict")
	if err := checkout.Err(); err != nil {
		return nil, err
	}
	quietly(folder).checkOut(checkout, w, bundle.Files+"^", bundle.Files)
	return markComplete(checkout, w)
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
