// Package account keeps a profile's accounts and their keys, in a file that
// only the owner can read and that is no part of the log.
package account

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"unicode"

	"taskhost/host/config"
	"taskhost/host/jsonfile"
)

// Default is the account that always exists.
const Default = "default"

const (
	fileName  = "accounts.json"
	maxLength = 64
)

// Keys are one account's credentials, by provider.
type Keys = map[string]config.Credential

// Book is every account of a profile. A Book is never changed: its methods return another.
type Book struct {
	Active string `json:"active"`
	// Epoch counts the logouts and switches of the active account.
	Epoch    int64           `json:"epoch"`
	Accounts map[string]Keys `json:"accounts"`
}

// Load reads the accounts in a profile's data folder.
func Load(folder string) (Book, error) {
	b := Book{Active: Default}
	const advice = "remove it and log in again (`taskhost account` brings back an account's tasks)"
	if err := jsonfile.Load(filepath.Join(folder, fileName), &b, advice); err != nil {
		return b, err
	}
	return b.With(Default, b.Accounts[Default]).With(b.Active, b.Accounts[b.Active]), nil
}

// Save replaces the file, whole or not at all.
func (b Book) Save(folder string) error { return jsonfile.Save(filepath.Join(folder, fileName), b) }

// With returns a book in which the named account has these keys.
func (b Book) With(name string, keys Keys) Book {
	accounts := map[string]Keys{}
	maps.Copy(accounts, b.Accounts)
	accounts[name], b.Accounts = Keys{}, accounts
	maps.Copy(accounts[name], keys)
	return b
}

// CheckName reports why a new account cannot have this name.
func CheckName(name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.@", r)
	}
	if name == "" || len(name) > maxLength || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%.80q cannot name an account: use up to %d letters, digits and -_.@", name, maxLength)
	}
	return nil
}
