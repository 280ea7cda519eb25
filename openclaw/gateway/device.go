package gateway

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

const (
	identityFile = "identity"
	tokenFile    = "token"
)

// device is who we are to one gateway. Each has its own, so that none learns what would open another.
type device struct {
	dir   string
	key   ed25519.PrivateKey
	token string
}

func (e Endpoint) deviceDir() string {
	sum := sha256.Sum256([]byte(e.URL))
	return filepath.Join(e.StateDir, "gateways", hex.EncodeToString(sum[:12]))
}

func (e Endpoint) storedToken() string {
	token, _ := os.ReadFile(filepath.Join(e.deviceDir(), tokenFile)) // without one, the gateway issues it again
	return strings.TrimSpace(string(token))
}

// device makes an identity at first use.
func (e Endpoint) device() (*device, error) {
	path := filepath.Join(e.deviceDir(), identityFile)
	seed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createIdentity(path); err == nil {
			seed, err = os.ReadFile(path)
		}
	}
	switch {
	case err != nil:
		return nil, unusableState(err)
	case len(seed) != ed25519.SeedSize:
		return nil, &Refusal{Cause: path + " is damaged", Fix: "run `inline-bridge gateway reset --identity`, and pair anew"}
	}
	return &device{dir: e.deviceDir(), key: ed25519.NewKeyFromSeed(seed), token: e.storedToken()}, nil
}

func unusableState(err error) error {
	return &Refusal{Cause: fmt.Sprintf("this device's files cannot be used (%v)", err), Fix: "check the state folder's owner and free space"}
}

// createIdentity links a finished file into place, so that of two programs that start together both use the first one's.
func createIdentity(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	seed, draft := make([]byte, ed25519.SeedSize), path+"."+rand.Text()
	_, _ = rand.Read(seed) // it never fails
	if err := renameio.WriteFile(draft, seed, 0o600); err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft) }()
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (d *device) public() []byte { return d.key[ed25519.SeedSize:] }

func (d *device) id() string {
	sum := sha256.Sum256(d.public())
	return hex.EncodeToString(sum[:])
}

// prove signs with the gateway's own time, so that our clock does not matter.
func (d *device) prove(client, scope, token string, asked challenge) object {
	signed := strings.Join([]string{"v3", d.id(), client, clientMode, role, scope, strconv.FormatInt(asked.TS, 10), token, asked.Nonce, runtime.GOOS, ""}, "|")
	encode := base64.RawURLEncoding.EncodeToString
	return object{"id": d.id(), "publicKey": encode(d.public()), "nonce": asked.Nonce, "signedAt": asked.TS, "signature": encode(ed25519.Sign(d.key, []byte(signed)))}
}

func (d *device) keep(token string) error {
	if token == "" || token == d.token {
		return nil
	}
	if err := renameio.WriteFile(filepath.Join(d.dir, tokenFile), []byte(token), 0o600, renameio.WithStaticPermissions(0o600)); err != nil {
		return unusableState(err)
	}
	return nil
}

// Reset removes the endpoint's device token, and with identity its key too. It names what was there.
func Reset(e Endpoint, identity bool) (removed []string, err error) {
	names := []string{tokenFile}
	if identity {
		names = append(names, identityFile)
	}
	removed = []string{}
	for _, name := range names {
		if err := os.Remove(filepath.Join(e.deviceDir(), name)); err == nil {
			removed = append(removed, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return removed, err
		}
	}
	return removed, nil
}
