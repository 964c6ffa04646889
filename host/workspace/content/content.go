// Package content turns what a file held into payloads for the log, and back.
//
// Large content is cut into pieces, so the bytes stored follow the change and not
// the file. Content that holds a secret is stored twice: masked, for showing, and
// encrypted, for restoring. The key is a file in the profile, so neither a copy of
// the database nor an export can reveal a secret.
package content

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
)

// Payloads reads the payloads of one task.
type Payloads interface {
	Payload(hash string) ([]byte, error)
}

// Pack returns a version that shows data with its secrets masked.
func (v *Vault) Pack(data []byte, mode event.FileMode, mask secret.Mask) (*event.FileVersion, error) {
	return v.pack(data, mask.Bytes(data), mode, Cut)
}

// PackWhole is [Vault.Pack] for content that no other version is likely to share pieces with.
// One payload is stored and read faster than many.
func (v *Vault) PackWhole(data []byte, mode event.FileMode, mask secret.Mask) (*event.FileVersion, error) {
	return v.pack(data, mask.Bytes(data), mode, func(data []byte) [][]byte { return slices.Collect(slices.Chunk(data, batchBytes)) })
}

// Repack completes a version from a file tool, which has masked it already.
func (v *Vault) Repack(version *event.FileVersion) (*event.FileVersion, error) {
	if version == nil || version.Exact == nil {
		return version, nil
	}
	return v.pack(version.Exact, version.Data, version.Mode, Cut)
}

func (v *Vault) pack(exact, shown []byte, mode event.FileMode, cut func([]byte) [][]byte) (version *event.FileVersion, err error) {
	version = &event.FileVersion{Payload: *event.NewPayload(shown), Mode: mode}
	if pieces := cut(shown); len(pieces) > 1 {
		version.Data = nil
		for _, piece := range pieces {
			version.Parts = append(version.Parts, event.NewPayload(piece))
		}
	}
	if !bytes.Equal(exact, shown) {
		version.Sealed, err = v.sealPieces(exact)
	}
	return version, err
}

// Hide returns a version of which the log shows nothing but the size.
func (v *Vault) Hide(data []byte, mode event.FileMode) (*event.FileVersion, error) {
	sealed, err := v.sealPieces(data)
	if err != nil {
		return nil, err
	}
	// A hash of the content itself would let a short secret be guessed.
	var hashes []byte
	for _, piece := range sealed {
		hashes = append(hashes, piece.Hash...)
	}
	name := event.Payload{Hash: event.Hash(hashes), Size: int64(len(data))}
	return &event.FileVersion{Payload: name, Mode: mode, Sealed: sealed, Hidden: true}, nil
}

func (v *Vault) sealPieces(data []byte) (sealed []*event.Payload, err error) {
	for _, piece := range Cut(data) {
		box, err := v.Seal(piece)
		if err != nil {
			return nil, err
		}
		sealed = append(sealed, event.NewPayload(box))
	}
	return sealed, nil
}

// ErrNoCopy is the cause of a failure to read a version that the log cannot give.
var ErrNoCopy = errors.New("the log has no copy of it")

// Shown returns a version's content as the log shows it. A nil version is empty.
func Shown(log Payloads, version *event.FileVersion) ([]byte, error) {
	switch {
	case version == nil:
		return nil, nil
	case version.Unkept != "" || version.Hidden:
		return nil, ErrNoCopy
	case len(version.Parts) == 0:
		return log.Payload(version.Hash)
	}
	return join(version.Parts, log.Payload)
}

// Exact returns a version's content with its secrets. A nil version is empty.
func (v *Vault) Exact(log Payloads, version *event.FileVersion) ([]byte, error) {
	if version == nil || len(version.Sealed) == 0 {
		return Shown(log, version)
	}
	return join(version.Sealed, func(hash string) ([]byte, error) {
		box, err := log.Payload(hash)
		if err != nil {
			return nil, err
		}
		return v.Open(box)
	})
}

// maxContent is far above any version that the host writes. An archive could name one piece a million times.
const maxContent = 128 << 20

func join(pieces []*event.Payload, read func(hash string) ([]byte, error)) ([]byte, error) {
	whole := []byte{}
	for _, piece := range pieces {
		if piece == nil {
			return nil, ErrNoCopy
		}
		data, err := read(piece.Hash)
		if err != nil {
			return nil, err
		}
		whole = append(whole, data...)
		if len(whole) > maxContent {
			return nil, fmt.Errorf("a file in the log is over %d MiB", maxContent>>20)
		}
	}
	return whole, nil
}

// IsBinary applies git's test to the start of a file: it has a NUL.
func IsBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }
