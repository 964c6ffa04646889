package desktop

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"taskhost/eventlog/json"
	"taskhost/host/wire"
)

// A window outlives a desktop that was killed, and a person may go on writing in it.
// The window keeps offering its drafts at its old address, so the next desktop
// listens there too. Another program may have taken that port meanwhile, so
// requests and replies are encrypted with a key that only the window and the profile hold.
const (
	launchFile = "desktop.json"
	rescuePath = "/rescue"
)

// launch is what a desktop leaves in the profile for the next one.
type launch struct {
	Port int    `json:"port"`
	Key  []byte `json:"key"`
}

// succeed records this launch in the profile, and reads the one before it.
func (d *Desktop) succeed() error {
	d.launch = launch{Port: d.listener.Addr().(*net.TCPAddr).Port, Key: make([]byte, 32)}
	_, _ = rand.Read(d.launch.Key) // it never fails
	c, _ := d.host.get()
	if c == nil {
		return nil
	}
	path := filepath.Join(c.Profile().Data, launchFile)
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &d.previous) != nil {
		d.previous = launch{}
	}
	text, err := json.Marshal(d.launch)
	if err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(text))
}

// rescue keeps a draft for a window that has lost its desktop.
func (d *Desktop) rescue(w http.ResponseWriter, r *http.Request) {
	sealed, _ := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxMessageBytes)) // a part of one does not decrypt
	// A window whose connection is being mended cannot tell that its own desktop is still there.
	for _, key := range [][]byte{d.previous.Key, d.launch.Key} {
		if reply, err := d.keepSealed(r.Context(), key, sealed); err == nil {
			_, _ = w.Write(reply)
			return
		}
	}
	refuseForeign(w)
}

func (d *Desktop) keepSealed(ctx context.Context, key, sealed []byte) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	box, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	text, err := box.Open(nil, nil, sealed, []byte("request"))
	if err != nil {
		return nil, err
	}
	var request draftRequest
	c, err := d.host.get()
	if err := errors.Join(err, json.Unmarshal(text, &request)); err != nil {
		return nil, err
	}
	reply, err := d.keepDraft(ctx, c, request)
	if err != nil {
		return nil, err
	}
	var plain bytes.Buffer
	err = encode(&plain, reply)
	return box.Seal(nil, nil, plain.Bytes(), []byte("reply")), err
}
