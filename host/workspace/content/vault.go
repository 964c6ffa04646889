package content

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/natefinch/atomic"

	"taskhost/host/safefile"
)

// KeyFile is the name of the key in the profile's data folder.
const KeyFile = "checkpoints.key"

const (
	keySize = 32
	// NonceSize is how many bytes at the start of a sealed piece identify its content.
	NonceSize = 12
)

// ErrOtherKey is the failure to open what another profile sealed.
var ErrOtherKey = errors.New("it holds secrets that were sealed with another " + KeyFile)

// Vault encrypts with a profile's key, which it makes when it is first needed.
// Equal content gives equal output, so it is stored once. A Vault is safe for concurrent use.
type Vault struct {
	path string

	mu   sync.Mutex
	keys *keys
}

type keys struct {
	cipher cipher.AEAD
	nonces []byte // the key of the MAC that makes a nonce from content
}

// NewVault returns the vault of a profile's data folder. It does no I/O.
func NewVault(dataDir string) *Vault { return &Vault{path: filepath.Join(dataDir, KeyFile)} }

func (v *Vault) load() (*keys, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.keys != nil {
		return v.keys, nil
	}
	secret, err := safefile.ReadFile(v.path)
	if errors.Is(err, fs.ErrNotExist) {
		secret = make([]byte, 2*keySize)
		_, _ = rand.Read(secret) // it never fails
		err = atomic.WriteFile(v.path, bytes.NewReader(secret))
	}
	if err != nil {
		return nil, err
	}
	if len(secret) != 2*keySize {
		return nil, fmt.Errorf("%s is damaged; restore it from a backup, or remove it", v.path)
	}
	block, err := aes.NewCipher(secret[:keySize])
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	v.keys = &keys{cipher: gcm, nonces: secret[keySize:]}
	return v.keys, nil
}

// Seal compresses and encrypts data.
func (v *Vault) Seal(data []byte) ([]byte, error) {
	k, err := v.load()
	if err != nil {
		return nil, err
	}
	packed := snappy.Encode(nil, data)
	mac := hmac.New(sha256.New, k.nonces)
	mac.Write(packed)
	nonce := mac.Sum(nil)[:NonceSize]
	box := append(make([]byte, 0, NonceSize+len(packed)+k.cipher.Overhead()), nonce...)
	return k.cipher.Seal(box, nonce, packed, nil), nil
}

// Open undoes [Vault.Seal].
func (v *Vault) Open(box []byte) ([]byte, error) {
	k, err := v.load()
	if err != nil {
		return nil, err
	}
	if len(box) < NonceSize {
		return nil, ErrOtherKey
	}
	packed, err := k.cipher.Open(nil, box[:NonceSize], box[NonceSize:], nil)
	if err != nil {
		return nil, ErrOtherKey
	}
	return snappy.Decode(nil, packed)
}
