package content

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
)

// store keeps payloads by hash, as the log does.
type store map[string][]byte

func (s store) Payload(hash string) ([]byte, error) { return s[hash], nil }

func (s store) put(version *event.FileVersion, err error) *event.FileVersion {
	if err != nil {
		panic(err)
	}
	for _, p := range event.Payloads(&event.FileChanged{After: version}) {
		s[p.Hash] = p.Data
	}
	return version
}

func (s store) size() (total int) {
	for _, data := range s {
		total += len(data)
	}
	return total
}

const key = "sk-0123456789abcdefghij"

func TestStoredBytesFollowTheChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var lines [][]byte
	for range 30_000 {
		lines = append(lines, fmt.Appendf(nil, "%x %x\n", random.Uint64(), random.Uint64()))
	}
	vault, log := NewVault(t.TempDir()), store{}
	size := 0
	for i := range 100 {
		lines = slices.Insert(lines, random.IntN(len(lines)), fmt.Appendf(nil, "edit %d\n", i))
		data := bytes.Join(lines, nil)
		version := log.put(vault.Pack(data, event.RegularFile, secret.Mask{}))
		if back, err := vault.Exact(log, version); err != nil || !bytes.Equal(back, data) {
			t.Fatalf("edit %d came back otherwise: %v", i, err)
		}
		size = len(data)
	}
	if log.size() > 4*size {
		t.Errorf("100 edits of %d bytes took %d", size, log.size())
	}
}

func TestSecretsAreOnlyInSealedPieces(t *testing.T) {
	folder := t.TempDir()
	for _, padding := range []int{0, 100_000} {
		data := append(bytes.Repeat([]byte("line\n"), padding/5), key...)
		vault, log := NewVault(folder), store{}
		masked := log.put(vault.Pack(data, event.RegularFile, secret.Mask{}.With(key)))
		hidden := log.put(vault.Hide(data, event.RegularFile))
		for hash, stored := range log {
			if bytes.Contains(stored, []byte(key[:12])) || hash == event.Hash(data) {
				t.Errorf("payload %s gives the secret away", hash)
			}
		}
		if shown, _ := Shown(log, masked); !bytes.Contains(shown, []byte("[masked key ")) {
			t.Error("the masked version has no label")
		}
		if _, err := Shown(log, hidden); !errors.Is(err, ErrNoCopy) || hidden.Hash == event.Hash(data) {
			t.Errorf("the hidden version shows: %v", err)
		}
		for _, version := range []*event.FileVersion{masked, hidden} {
			if back, err := NewVault(folder).Exact(log, version); err != nil || !bytes.Equal(back, data) {
				t.Errorf("the next host cannot restore it: %v", err)
			}
			if _, err := NewVault(t.TempDir()).Exact(log, version); !errors.Is(err, ErrOtherKey) {
				t.Errorf("another profile got %v", err)
			}
		}
	}
}

func FuzzCut(f *testing.F) {
	f.Add([]byte("abc"), uint16(20_000))
	f.Add([]byte{}, uint16(1))
	f.Fuzz(func(t *testing.T, unit []byte, times uint16) {
		data := bytes.Repeat(unit[:min(len(unit), 64)], int(times))
		if pieces := Cut(data); len(pieces) == 0 || !bytes.Equal(bytes.Join(pieces, nil), data) {
			t.Errorf("%d bytes came back otherwise", len(data))
		}
	})
}
