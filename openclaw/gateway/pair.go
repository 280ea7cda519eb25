package gateway

import (
	"context"
	"errors"
	"time"

	"inline-bridge/internal/wait"
)

const approvalPoll = 2 * time.Second

// Pair asks for the scope that the tunnel needs, waits for approval, and proves that the issued token works alone.
// It tells pending of each new request, and gives the device's id.
func Pair(ctx context.Context, e Endpoint, patience time.Duration, pending func(device, request string)) (string, error) {
	self, err := e.device()
	if err != nil {
		return "", err
	}
	visit := func(e Endpoint) error {
		client, err := Dial(ctx, e, Options{Scope: Admin})
		if err == nil {
			client.Close()
		}
		return err
	}
	deadline, told := time.Now().Add(patience), ""
	for err = visit(e); err != nil; err = visit(e) {
		refusal, _ := errors.AsType[*Refusal](err)
		if !refusedFor(err, codePairing) || time.Now().After(deadline) {
			return "", err
		}
		if refusal.RequestID != told {
			told = refusal.RequestID
			pending(self.id(), told)
		}
		if err := wait.For(ctx, approvalPoll); err != nil {
			return "", err
		}
	}
	if e.storedToken() == "" {
		return "", &Refusal{Cause: "the gateway at " + e.URL + " let this device in, but issued no token", Fix: "keep channels.inline.gateway.token set"}
	}
	e.Token, e.Password = "", ""
	return self.id(), visit(e)
}
