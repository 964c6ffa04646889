package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/wire"
)

// History lists the newest commits of a checkout and of its remote branches, and
// its first commits, which any full clone of the repository has too.
func History(ctx context.Context, env config.Env, folder string) ([]string, error) {
	g := gitIn(ctx, folder, env)
	if _, _, _, err := g.position(); err != nil {
		return nil, err
	}
	newest, err := g.run("rev-list", "--max-count=1000", "HEAD", "--remotes", "--")
	if err != nil {
		return nil, err
	}
	first, err := g.run("rev-list", "--max-parents=0", "HEAD", "--")
	return strings.Fields(newest + "\n" + first), err
}

// Pack bundles a worktree's work for a clone of its repository that has these commits.
func Pack(ctx context.Context, r Request, have []string) (wire.WorkBundle, error) {
	if !isHex(strings.Join(have, "")) {
		return wire.WorkBundle{}, errors.New("a commit is named by its hexadecimal id")
	}
	w, err := r.read(ctx)
	if err != nil {
		return wire.WorkBundle{}, err
	}
	if err := w.checkLandable(); err != nil {
		return wire.WorkBundle{}, err
	}
	known, err := w.checkout.input(strings.Join(have, "\n")+"\n").run("cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return wire.WorkBundle{}, err
	}
	var shared strings.Builder
	for line := range strings.SplitSeq(known, "\n") {
		if id, ok := strings.CutSuffix(line, " commit"); ok {
			fmt.Fprintf(&shared, "^%s\n", id)
		}
	}
	if shared.Len() == 0 {
		return wire.WorkBundle{}, fmt.Errorf("your checkout has no commit in common with %s, so it is not a clone of the same repository", w.checkout.dir)
	}
	pack, err := w.checkout.input(w.commit+"\n"+shared.String()).output("pack-objects", "--quiet", "--revs", "--stdout")
	if errors.Is(err, errTooLong) || len(pack) > wire.MaxBundleBytes {
		return wire.WorkBundle{}, fmt.Errorf("the work, with the commits that your checkout lacks, is over %d MiB; fetch those first, or land it there as a branch", wire.MaxBundleBytes>>20)
	}
	return wire.WorkBundle{Version: w.tree, Base: w.Base, Start: w.Start, Files: w.commit, Pack: []byte(pack)}, err
}

// Unpack makes a pending worktree, with bundled work in it, and returns its record.
func Unpack(ctx context.Context, pending *event.Worktree, m Making, bundle wire.WorkBundle) (*event.Worktree, error) {
	w := *pending
	w.Pending, w.Base, w.Start = false, bundle.Base, bundle.Start
	if bundle.Files == "" || !isHex(bundle.Files) {
		return nil, errors.New("the bundle names no commit")
	}
	checkout, _, err := checkoutOf(ctx, m.Env, &w)
	if err != nil {
		return nil, err
	}
	unpacking := checkout
	unpacking.stdin = bytes.NewReader(bundle.Pack)
	if err := unpacking.do("unpack-objects", "-q", "--strict"); err != nil {
		return nil, err
	}
	_, err = m.checkOut(checkout, &w, bundle.Files+"^", bundle.Files)
	if err == nil {
		err = checkout.do("update-ref", baseRef(&w), w.Base)
	}
	if err != nil {
		return nil, errors.Join(err, checkout.destroy(&w))
	}
	return &w, nil
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
