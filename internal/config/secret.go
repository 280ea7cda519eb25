package config

import (
	"fmt"
	"io"
)

const redacted = "[redacted]"

// Secret is a string that shows its value only through a conversion.
type Secret string

// Format hides the value from every fmt verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText hides the value from JSON and slog.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
