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
	"path/filepath"

	"taskhost/eventlog/json"
	"taskhost/host/jsonfile"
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

// recordLaunch records this launch in the profile, and reads the one before it.
func (d *Desktop) recordLaunch() error {
	d.launch = launch{Port: d.listener.Addr().(*net.TCPAddr).Port, Key: make([]byte, 32)}
	_, _ = rand.Read(d.launch.Key) // it never fails
	c, _ := d.host.get()
	if c == nil {
		return nil
	}
	path := filepath.Join(c.Profile().Data, launchFile)
	if jsonfile.Load(path, &d.previous, "") != nil {
		d.previous = launch{}
	}
	return jsonfile.Save(path, d.launch)
}

// rescue keeps a draft for a window that has lost its desktop.
func (d *Desktop) rescue(w http.ResponseWriter, r *http.Request) {
	sealed, _ := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxMessageBytes)) // A body that was cut short fails to decrypt.
	// This launch's key is tried too, because a window that is reconnecting cannot tell that its desktop is still there.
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
