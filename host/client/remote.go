package client

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"taskhost/host/config"
	"taskhost/host/ipc"
	"taskhost/host/remote"
)

// The delays between tries to reach another machine. Each try is a login, which a server may count against us.
const (
	firstFarRetry   = 50 * time.Millisecond
	longestFarRetry = 5 * time.Second
	refusedRetry    = time.Minute
)

// FindMachine returns the other machine that opts name, or nil if they mean this one.
func FindMachine(opts Options) (*remote.Machine, error) {
	env := config.Env(opts.Env)
	if env == nil {
		env = os.Environ()
	}
	name := cmp.Or(opts.Host, env.Get(config.HostVariable), config.ThisMachine)
	if name == config.ThisMachine {
		return nil, nil
	}
	profile, err := ipc.FindProfile(env.Get)
	if err != nil {
		return nil, err
	}
	conf, err := config.Load(profile.ConfigFile())
	if err != nil {
		return nil, err
	}
	machine, err := remote.Find(conf, name, env)
	return &machine, err
}

// Machine returns the name of the other machine whose host the client has joined, or "" for this one.
func (c *Client) Machine() string {
	if c.machine == nil {
		return ""
	}
	return c.machine.Name
}

// Abs returns the absolute form of a path on the host's machine. On another machine, a relative
// path starts at [Options.Folder]. A relative Folder, or a "~", starts at the home folder there.
func (c *Client) Abs(name string) (string, error) {
	if c.machine == nil {
		return filepath.Abs(name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	abs := c.farHome
	for _, step := range []string{c.opts.Folder, name} {
		switch {
		case path.IsAbs(step):
			abs = path.Clean(step)
		case step == "~" || strings.HasPrefix(step, "~/"):
			abs = path.Join(c.farHome, step[1:])
		default:
			abs = path.Join(abs, step)
		}
	}
	return abs, nil
}

func (c *Client) dialFar(ctx context.Context, start bool) (io.ReadWriteCloser, error) {
	// Only the first login may ask for anything. Later ones happen while the terminal is in use.
	link, _ := c.Link()
	stream, err := c.machine.Dial(ctx, start, c.opts.Prompts && link.Host.Protocol == 0)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.farHome = stream.Home
	return stream, nil
}
