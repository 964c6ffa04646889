package host

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"taskhost/host/account"
	"taskhost/host/config"
	"taskhost/host/wire"
)

// loginLimit is how long a provider has to accept a key.
const loginLimit = 30 * time.Second

// List describes the accounts.
func (c Accounts) List(context.Context, wire.None) (wire.AccountList, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.AccountList{}, err
	}
	book, list := c.host.accounts.read(), wire.AccountList{Providers: caller.Config.ProviderNames()}
	for _, name := range slices.Sorted(maps.Keys(book.Accounts)) {
		providers := append([]string{}, slices.Sorted(maps.Keys(book.Accounts[name]))...)
		list.Accounts = append(list.Accounts, wire.Account{Name: name, Active: name == book.Active, Providers: providers})
	}
	endpoints := caller.Endpoints()
	for _, provider := range slices.Sorted(maps.Keys(endpoints)) {
		e, stored := endpoints[provider], caller.Credentials[provider]
		address, err := url.Parse(e.URL)
		if err != nil {
			continue // A run on this provider reports what is wrong with it.
		}
		list.Connections = append(list.Connections, wire.Connection{Provider: provider, URL: address.Redacted(), Stored: e.Key != "" && e.Key == stored.Key})
	}
	return list, nil
}

// changeBook saves the book that edit returns. If that book has a new epoch, the active
// account's runs end and its clients are dismissed. They are told the reason that edit gives.
func (c Accounts) changeBook(edit func(account.Book) (_ account.Book, why string, _ error)) (wire.AccountChange, error) {
	h := c.host
	h.accounts.changing.Lock()
	defer h.accounts.changing.Unlock()
	if err := c.Err(); err != nil {
		return wire.AccountChange{}, err
	}
	book, why, err := edit(h.accounts.read())
	if err != nil {
		return wire.AccountChange{}, err
	}
	old, err := h.accounts.save(book)
	if old == nil {
		return wire.AccountChange{}, err
	}
	h.logger.Info(why)
	runs, clients := h.endEpoch(old, &wire.Error{Code: wire.AccountChanged, Message: why})
	return wire.AccountChange{Runs: runs, Clients: max(clients-1, 0)}, nil
}

// Login stores a key that its provider accepts. It asks the provider with no
// lock held, so a provider that hangs delays nobody else.
func (c Accounts) Login(ctx context.Context, r wire.LoginRequest) (wire.LoginResult, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.LoginResult{}, err
	}
	name, e := cmp.Or(r.Account, c.epoch.account), caller.Config.EndpointFor(r.Provider, r.URL, r.Key)
	occupied := func(book account.Book) error {
		if _, stored := book.Accounts[name][r.Provider]; stored && !r.Replace {
			return wire.Errorf(wire.Conflict, "account %q has a key for %s already; pass --replace to replace it", name, r.Provider)
		}
		return nil
	}
	if err := cmp.Or(checkLogin(caller.Config, name, e), occupied(c.host.accounts.read())); err != nil {
		return wire.LoginResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, loginLimit)
	defer cancel()
	if err := c.host.opts.Models.Check(ctx, caller.Env, e); err != nil {
		return wire.LoginResult{}, wire.Errorf(wire.AuthRequired, "the key was not stored: %v", err)
	}
	_, err = c.changeBook(func(book account.Book) (account.Book, string, error) {
		with := book.With(name, book.Accounts[name])
		with.Accounts[name][r.Provider] = config.Credential{Key: e.Key, URL: e.URL}
		return with, "", occupied(book)
	})
	return wire.LoginResult{Account: name, Provider: r.Provider, URL: e.URL, Models: c.host.opts.Models.Cached(e)}, err
}

const maxKeyBytes = 8 << 10

func checkLogin(conf *config.Config, name string, e config.Endpoint) error {
	providers := conf.ProviderNames()
	configured := strings.TrimRight(conf.Providers[e.Provider].URL, "/")
	switch {
	case !slices.Contains(providers, e.Provider):
		return wire.Errorf(wire.NotFound, "there is no provider %.80q; use one of %s, or add it to the config", e.Provider, strings.Join(providers, ", "))
	case e.Key == "" || len(e.Key) > maxKeyBytes || strings.ContainsFunc(e.Key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return wire.Errorf(wire.Invalid, "a key is one word of up to %d printable ASCII characters", maxKeyBytes)
	case configured != "" && configured != e.URL:
		return wire.Errorf(wire.Invalid, "the config sends %s to %s, so a key for %s would never be used", e.Provider, configured, e.URL)
	}
	if err := cmp.Or(account.CheckName(name), config.CheckURL(e.URL)); err != nil {
		return invalid(err)
	}
	return nil
}

func unknownAccount(name string) error {
	return wire.Errorf(wire.NotFound, "there is no account %.80q; `taskhost account` lists them", name)
}

// Logout forgets an account's keys.
func (c Accounts) Logout(_ context.Context, r wire.LogoutRequest) (wire.AccountChange, error) {
	name := cmp.Or(r.Account, c.epoch.account)
	change, err := c.changeBook(func(book account.Book) (account.Book, string, error) {
		keys, known := book.Accounts[name]
		if !known {
			return book, "", unknownAccount(name)
		} else if _, stored := keys[r.Provider]; r.Provider != "" && !stored {
			return book, "", wire.Errorf(wire.NotFound, "account %q has no key for %.80q", name, r.Provider)
		}
		book = book.With(name, keys)
		maps.DeleteFunc(book.Accounts[name], func(provider string, _ config.Credential) bool { return r.Provider == "" || provider == r.Provider })
		if name == book.Active {
			book.Epoch++
		}
		return book, "account " + name + " was logged out", nil
	})
	change.Account = name
	return change, err
}

// Switch makes another account the active one.
func (c Accounts) Switch(_ context.Context, r wire.SwitchRequest) (wire.AccountChange, error) {
	change, err := c.changeBook(func(book account.Book) (account.Book, string, error) {
		keys, known := book.Accounts[r.Account]
		if !known && !r.Create {
			return book, "", unknownAccount(r.Account)
		} else if err := account.CheckName(r.Account); err != nil {
			return book, "", invalid(err)
		}
		why := "the account was switched from " + book.Active + " to " + r.Account
		book = book.With(r.Account, keys)
		if book.Active != r.Account {
			book.Active = r.Account
			book.Epoch++
		}
		return book, why, nil
	})
	change.Account = r.Account
	return change, err
}
