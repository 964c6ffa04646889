package provider

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/agent/model"
	"taskhost/host/config"
	"taskhost/host/fault"
	"taskhost/host/safefile"
)

// listLife is how long a list, or a failure to get one, is taken to hold.
const listLife = 10 * time.Minute

// Catalog is a [Client] that also remembers each provider's models, in memory and on disk.
// It is safe for concurrent use.
type Catalog struct {
	Client
	dir string

	background context.Context
	stop       context.CancelFunc
	refreshes  sync.WaitGroup

	mu    sync.Mutex
	lists map[string]*list // by file
}

type list struct {
	Fetched time.Time    `json:"fetched"`
	Models  []model.Info `json:"models"`
	tried   time.Time
}

// NewCatalog keeps its lists in dir. It does no I/O.
func NewCatalog(dir string) *Catalog {
	c := &Catalog{dir: dir, lists: map[string]*list{}}
	c.background, c.stop = context.WithCancel(context.Background())
	return c
}

// Close ends the refreshes and drops the idle connections.
func (c *Catalog) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.refreshes.Wait()
	c.Client.Close()
}

// Cached returns the names of a provider's models as last fetched, without the network.
func (c *Catalog) Cached(e config.Endpoint) []string { return names(c.cached(e).Models) }

// Fetch asks a provider for the names of its models, and remembers them.
func (c *Catalog) Fetch(ctx context.Context, env config.Env, e config.Endpoint) ([]string, error) {
	models, err := c.fetch(ctx, env, e)
	return names(models), err
}

// Resolve describes a model from the cache, and refreshes an old list in the background.
// For an empty name it picks a default, and waits for the list if it has no fresh one.
func (c *Catalog) Resolve(ctx context.Context, env config.Env, e config.Endpoint, name string) (model.Info, error) {
	known := c.cached(e)
	fresh := time.Since(known.Fetched).Abs() < listLife
	if name != "" {
		if !fresh {
			c.refresh(env, e)
		}
		info := model.Info{Name: name}
		if i := slices.IndexFunc(known.Models, func(m model.Info) bool { return m.Name == name || m.Name == name+":latest" }); i >= 0 {
			info = known.Models[i]
			info.Name, info.Listed = name, true
		}
		return complete(info, e), nil
	}
	if !fresh || len(known.Models) == 0 {
		if models, err := c.fetch(ctx, env, e); err == nil {
			known.Models = models
		} else if len(known.Models) == 0 {
			advice := fmt.Sprintf("; without its list of models, choose one with --model %s/NAME", e.Provider)
			if failure, ok := errors.AsType[*model.Error](err); ok && failure.Fault == model.Auth {
				advice = keyAdvice(e)
			}
			return model.Info{}, fmt.Errorf("%w%s", err, advice)
		}
	}
	if len(known.Models) == 0 {
		return model.Info{}, fmt.Errorf("%s at %s lists no model; choose one with --model %[1]s/NAME", e.Provider, shown(e.URL))
	}
	return complete(preferred(known.Models), e), nil
}

// Stream is [Client.Stream]. If the provider does not know the model, the error names those that it has.
func (c *Catalog) Stream(ctx context.Context, env config.Env, e config.Endpoint, body *model.Body, emit func(model.Delta) error) (*model.Reply, error) {
	reply, err := c.Client.Stream(ctx, env, e, body, emit)
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Status == http.StatusNotFound {
		if all, _ := c.Fetch(ctx, env, e); len(all) > 0 && !slices.Contains(all, body.Name()) {
			failure.Message += "; its models include " + strings.Join(all[:min(len(all), 10)], ", ")
		}
	}
	return reply, err
}

// Check returns an error unless the provider answers and accepts the key. It runs no model, so it costs nothing.
func (c *Catalog) Check(ctx context.Context, env config.Env, e config.Endpoint) error {
	_, listErr := c.fetch(ctx, env, e)
	if listErr == nil {
		keyless := e
		keyless.Key = ""
		if _, err := c.list(ctx, env, keyless); err != nil {
			return nil // only the key can have opened the list
		}
	} else if failure, ok := errors.AsType[*model.Error](listErr); !ok || failure.Status/100 != 4 || failure.Status == http.StatusUnauthorized {
		return listErr
	}
	// The list is public or missing, so it proves nothing. An empty request gets as far as validation only with a good key.
	a, err := Format(e.Format)
	if err != nil {
		return err
	}
	if _, err = c.get(ctx, env, e, a.path, literal("{}")); err == nil {
		return listErr
	}
	failure := explain(err, e, nil)
	answered := listErr == nil && failure.Status != 0
	validated := failure.Status == http.StatusBadRequest || failure.Status == http.StatusUnprocessableEntity
	if failure.Fault != model.Auth && (answered || validated) {
		return nil
	}
	return failure
}

// literal is a small request body.
type literal string

func (l literal) Len() int64        { return int64(len(l)) }
func (l literal) Reader() io.Reader { return strings.NewReader(string(l)) }

func (c *Catalog) fetch(ctx context.Context, env config.Env, e config.Endpoint) ([]model.Info, error) {
	models, err := c.list(ctx, env, e)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), explain(err, e, nil))
	}
	fetched := list{Fetched: time.Now(), Models: models}
	if err := save(c.file(e), fetched); err != nil {
		slog.Warn("cannot cache a list of models", "provider", e.Provider, "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lists[c.file(e)] = &fetched
	return models, nil
}

func (c *Catalog) refresh(env config.Env, e config.Endpoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.load(e); c.background.Err() == nil && time.Since(l.tried) > listLife {
		l.tried = time.Now()
		c.refreshes.Go(fault.Contain(func() {
			_, _ = c.fetch(c.background, env, e) // Many servers have no list.
		}, nil))
	}
}

func (c *Catalog) cached(e config.Endpoint) list {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *c.load(e)
}

func (c *Catalog) load(e config.Endpoint) *list {
	file := c.file(e)
	if c.lists[file] == nil {
		var l list
		if text, err := safefile.ReadFile(file); err != nil || json.Unmarshal(text, &l) != nil {
			l = list{}
		}
		c.lists[file] = &l
	}
	return c.lists[file]
}

// file depends on the key as well, since what a provider lists depends on who asks.
func (c *Catalog) file(e config.Endpoint) string {
	return filepath.Join(c.dir, fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(string(e.Format)+"\n"+e.URL+"\n"+e.Key))))
}

// save needs no atomic write: a torn file reads as no list.
func save(file string, l list) error {
	text, err := json.Marshal(l)
	return errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, text, 0o600))
}

func names(models []model.Info) []string {
	var all []string
	for _, m := range models {
		all = append(all, m.Name)
	}
	return all
}
