// Package plugin embeds the OpenClaw channel plugin and installs it.
package plugin

import (
	"context"
	"errors"
	"io"
)

// Options configures Install.
type Options struct {
	Config         string // OpenClaw's file, if not the one that it finds by itself
	Stdout, Stderr io.Writer
}

// Install installs the plugin with the openclaw on PATH.
func Install(context.Context, Options) error { return errors.ErrUnsupported }
