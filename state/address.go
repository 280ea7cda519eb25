package state

import (
	"fmt"
	"strconv"
	"strings"
)

// Address names a conversation: the DM with a user, or a chat. Exactly one field is set.
type Address struct {
	User int64
	Chat int64
}

// String gives "user:7" or "chat:7".
func (a Address) String() string {
	if a.User != 0 {
		return "user:" + strconv.FormatInt(a.User, 10)
	}
	return "chat:" + strconv.FormatInt(a.Chat, 10)
}

// MarshalText implements encoding.TextMarshaler. The zero address is empty.
func (a Address) MarshalText() ([]byte, error) {
	if a == (Address{}) {
		return nil, nil
	}
	return []byte(a.String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Address) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*a = Address{}
		return nil
	}
	target, err := ParseTarget(string(text))
	if err != nil {
		return err
	}
	if target.Bare() {
		return fmt.Errorf("address %q needs chat: or user: in front", text)
	}
	*a = Address(target)
	return nil
}

// Target is an address as someone typed it. A bare number could be either kind, so it sets both fields.
type Target Address

// Bare reports that the target did not say which kind it is.
func (t Target) Bare() bool { return t.User != 0 && t.Chat != 0 }

// ParseTarget reads "chat:7", "user:7" or "7", in any letter case and with or without "inline:" in front.
func ParseTarget(text string) (Target, error) {
	rest := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "inline:")
	kind, digits, hasKind := strings.Cut(rest, ":")
	if !hasKind {
		digits = kind
	}
	id, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 63)
	if err == nil && id > 0 {
		switch {
		case !hasKind:
			return Target{User: int64(id), Chat: int64(id)}, nil
		case kind == "user":
			return Target{User: int64(id)}, nil
		case kind == "chat":
			return Target{Chat: int64(id)}, nil
		}
	}
	return Target{}, fmt.Errorf("%.80q is not a target: write chat:ID or user:ID", text)
}

// Resolve gives the one address under which a conversation is queued: a DM goes by its user, whichever way it was named.
func (tx *Tx) Resolve(t Target) (Address, error) {
	chat, isChat := tx.Chat(t.Chat)
	if t.Bare() {
		_, isUser := tx.DirectChat(t.User)
		if isUser && isChat && chat.User != t.User {
			return Address{}, fmt.Errorf("%d is both a user and a chat: write user:%[1]d or chat:%[1]d", t.User)
		}
		if isUser {
			return Address{User: t.User}, nil
		}
		// Someone who types a user's id must not reach another person's DM that happens to have that number.
		if isChat && chat.User != 0 {
			return Address{}, fmt.Errorf("%d is no user that we know, and chat %[1]d is a DM: write user:%[1]d or chat:%[1]d", t.User)
		}
		return Address{Chat: t.Chat}, nil
	}
	if isChat {
		return chat.Address(), nil
	}
	return Address(t), nil
}
