package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"taskhost/host/safefile"
	"taskhost/host/sandbox/proc"
	"taskhost/host/workspace/files"
)

// proxyPort is below the ports that Linux hands out, so no forwarded port is likely to need it.
const proxyPort = 19128

// namespaces is the host's side of a task's init: the first process of new user,
// process, network, IPC and mount namespaces. All of the task's confined commands
// share those, except that each supervisor makes its own view of the files.
//
//	host ── init ─┬─ supervisor ── command
//	              └─ supervisor ── job
//
// The init exits when its channel closes, and the kernel then kills all the rest.
type namespaces struct {
	supervisors
	init     *exec.Cmd
	layers   string            // holds the overlays
	overlays map[string]string // by cache; "" for one that failed

	mu      sync.Mutex // held for a request and its answer
	channel *proc.Channel
}

func openNamespaces(state string, landlock int) (cell, error) {
	channel, theirs, err := proc.NewChannel()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	n := &namespaces{channel: channel, layers: layersFolder(state), overlays: map[string]string{}}
	n.supervisors = supervisors{spawn: n.spawn, setup: confinement{Mounts: true, Landlock: landlock}}
	n.init, err = proc.HelperCommand(initName, theirs)
	if err == nil {
		attr := n.init.SysProcAttr
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWNS
		attr.UidMappings, attr.GidMappings = sameIDs("uid_map", os.Geteuid()), sameIDs("gid_map", os.Getegid())
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER}
		err = n.init.Start()
	}
	if err != nil {
		channel.Close()
		return nil, fmt.Errorf("a user namespace cannot be made: %w", err)
	}
	return n, nil
}

// sameIDs maps the user or the group to itself. Root keeps every id, so that it
// can work in another user's folder as it does outside.
func sameIDs(mapName string, own int) []syscall.SysProcIDMap {
	var all []syscall.SysProcIDMap
	const needed = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	if os.Geteuid() == 0 && effectiveCapabilities()&needed == needed {
		text, _ := safefile.ReadFile("/proc/self/" + mapName)
		for line := range strings.Lines(string(text)) {
			var first, outer, count int
			if _, err := fmt.Sscan(line, &first, &outer, &count); err == nil {
				all = append(all, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
			}
		}
	}
	if all == nil {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	return all
}

// layersFolder returns the folder for a task's overlays, and removes those from
// before the last boot. Overlays are not synced, so a crash may have damaged them.
func layersFolder(state string) string {
	boot, _ := safefile.ReadFile("/proc/sys/kernel/random/boot_id")
	current := "layers-" + strings.TrimSpace(string(boot))
	entries, _ := os.ReadDir(state)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "layers-") && entry.Name() != current {
			_ = files.RemoveAll(filepath.Join(state, entry.Name())) // it is not used again
		}
	}
	return filepath.Join(state, current)
}

func (n *namespaces) ask(r initRequest, files ...*os.File) ([]*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var failure string
	err := n.channel.Send(r, files...)
	if err == nil {
		files, err = n.channel.Receive(&failure)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errCellEnded, err)
	case failure != "":
		return nil, errors.New(failure)
	}
	return files, nil
}

func (n *namespaces) spawn(channel *os.File) (proc.Supervisor, error) {
	_, err := n.ask(initRequest{Action: actionSupervise}, channel)
	return proc.Supervisor{Root: n.init.Process.Pid}, err
}

func (n *namespaces) overlay(cache string) string {
	source, tried := n.overlays[cache]
	if tried {
		return source
	}
	layer := filepath.Join(n.layers, fmt.Sprintf("%.8x", sha256.Sum256([]byte(cache))))
	// Some file systems cannot be part of an overlay. The cache is then replaced by an empty one.
	if _, err := n.ask(initRequest{Action: actionOverlay, Cache: cache, Layer: layer}); err == nil {
		source = filepath.Join(layer, mergedName)
	}
	n.overlays[cache] = source
	return source
}

func (n *namespaces) listen(port int) (net.Listener, error) {
	if port == 0 {
		port = proxyPort
	}
	files, err := n.ask(initRequest{Action: actionListen, Port: port})
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, syscall.EMFILE
	}
	defer files[0].Close()
	return net.FileListener(files[0])
}

func (n *namespaces) refresh() bool {
	_, err := n.ask(initRequest{Action: actionRefresh})
	return err == nil
}

func (n *namespaces) close() {
	n.supervisors.close()
	n.channel.Close()
	_ = n.init.Process.Kill() // it has nothing to save
	_ = n.init.Wait()
}
