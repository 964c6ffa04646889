package host

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"taskhost/host/account"
	"taskhost/host/config"
	"taskhost/host/wire"
)

func init() {
	handle(wire.Accounts, (*connection).accounts)
	handle(wire.Login, (*connection).login)
	handle(wire.Logout, (*connection).logout)
	handle(wire.SwitchAccount, (*connection).switchAccount)
}

// loginLimit is how long a provider has to accept a key.
const loginLimit = 30 * time.Second

func (h *Host) currentBook() account.Book {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.book
}

func (c *connection) accounts(context.Context, wire.None) (wire.AccountList, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.AccountList{}, err
	}
	book, list := c.host.currentBook(), wire.AccountList{Providers: caller.Config.ProviderNames()}
	for _, name := range slices.Sorted(maps.Keys(book.Accounts)) {
		providers := append([]string{}, slices.Sorted(maps.Keys(book.Accounts[name]))...)
		list.Accounts = append(list.Accounts, wire.Account{Name: name, Active: name == book.Active, Providers: providers})
	}
	return list, nil
}

// changeBook saves the book that edit returns. If that has a new epoch, the
// active account's runs and connections end, for the reason that edit gives.
func (c *connection) changeBook(edit func(account.Book) (_ account.Book, why string, _ error)) (change wire.AccountChange, err error) {
	h := c.host
	h.switching.Lock()
	defer h.switching.Unlock()
	if err := c.era.err(); err != nil {
		return change, err
	}
	before := h.currentBook()
	book, why, err := edit(before)
	if err == nil {
		err = book.Save(h.opts.Profile.Data)
	}
	if err != nil {
		return change, err
	}
	h.mu.Lock()
	h.book = book
	ends := book.Epoch != before.Epoch && h.life.Err() == nil
	if ends {
		h.era = newEra(book)
	}
	h.mu.Unlock()
	if ends {
		h.logger.Info(why)
		runs, clients := h.endEra(c.era, &wire.Error{Code: wire.AccountChanged, Message: why})
		change.Runs, change.Clients = runs, max(clients-1, 0)
	}
	return change, nil
}

// login checks the key with no lock held, so a provider that hangs delays nobody else.
func (c *connection) login(ctx context.Context, r wire.LoginRequest) (wire.LoginResult, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.LoginResult{}, err
	}
	name, e := cmp.Or(r.Account, c.era.account), caller.Config.EndpointFor(r.Provider, r.URL, r.Key)
	occupied := func(book account.Book) error {
		if _, stored := book.Accounts[name][r.Provider]; stored && !r.Replace {
			return wire.Errorf(wire.Conflict, "account %q has a key for %s already; pass --replace to replace it", name, r.Provider)
		}
		return nil
	}
	if err := cmp.Or(checkLogin(caller.Config, name, e), occupied(c.host.currentBook())); err != nil {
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
	switch providers, configured := conf.ProviderNames(), strings.TrimRight(conf.Providers[e.Provider].URL, "/"); {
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

func (c *connection) logout(_ context.Context, r wire.LogoutRequest) (wire.AccountChange, error) {
	name := cmp.Or(r.Account, c.era.account)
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

func (c *connection) switchAccount(_ context.Context, r wire.SwitchRequest) (wire.AccountChange, error) {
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
