// Package clip shortens text between characters.
package clip

import "strings"

// Bytes gives at most n bytes of text.
func Bytes(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:n], "")
}

// Marked is Bytes with a mark after a text that was cut.
func Marked(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return Bytes(text, n) + " […]"
}
