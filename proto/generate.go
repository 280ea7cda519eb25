// Package pb is the part of Inline's wire schema that the bridge uses.
package pb

//go:generate go tool -modfile=../tools/go.mod buf generate
