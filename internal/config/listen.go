package config

import (
	"cmp"
	"errors"
	"net"
	"strconv"
	"strings"
)

// ListenAddress reads a port, with or without a host. With none it is on loopback, where Go would listen everywhere.
func ListenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errors.New(`must be a port such as "9464", or a host and port such as "0.0.0.0:9464"`)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}
