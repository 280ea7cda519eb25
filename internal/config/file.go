package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"inline-bridge/internal/config/json5"
)

const (
	maxBytes        = 4 << 20 // a file together with all that it includes
	maxIncludes     = 256
	maxIncludeDepth = 10 // OpenClaw's
	includeKey      = "$include"
)

var errTooLarge = fmt.Errorf("over the limit of %d MiB", maxBytes>>20)

// readText reads a UTF-8 file, or a UTF-16 one with a byte order mark. Its errors leave out the path.
func readText(path string, limit int) (string, error) {
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", pathErr.Err
	}
	if len(text) > limit {
		return "", errTooLarge
	}
	return string(text), err
}

// source is a file that has been parsed.
type source struct {
	path       string
	includedBy *source
}

// layer is a value as one file gives it. Includes stack layers, and the last one wins.
type layer struct {
	*json5.Node
	from *source
}

// parse gives an error only if the file cannot be read. Bad syntax fails the reader.
func (r *reader) parse(from *source) (layer, error) {
	text, err := readText(from.path, maxBytes-r.bytesRead)
	if err != nil {
		return layer{}, err
	}
	r.bytesRead += len(text)
	root, fault := json5.Parse(text)
	if fault != nil {
		r.failWith(&Error{File: from.path, Line: fault.Line, Problem: fault.Problem})
		root = &json5.Node{Kind: json5.Object}
	}
	return layer{root, from}, nil
}

// resolve follows the includes at one key, and keeps the layers that merge: OpenClaw joins
// lists and merges objects, and otherwise lets the later value replace the earlier.
func (r *reader) resolve(path string, layers []layer) []layer {
	var merged []layer
	for _, written := range layers {
		for _, l := range r.expand(path, written) {
			if len(merged) > 0 && (l.Kind != merged[0].Kind || l.Kind != json5.List && l.Kind != json5.Object) {
				merged = nil
			}
			merged = append(merged, l)
		}
	}
	return merged
}

// expand gives the layers that l includes, followed by its own keys.
func (r *reader) expand(path string, l layer) []layer {
	include := l.Members[includeKey]
	if include == nil {
		return []layer{l}
	}
	if layers, done := r.expanded[l.Node]; done {
		return layers
	}
	at := value{path: childPath(path, includeKey), layers: []layer{{include, l.from}}}
	r.refuseRepeat(at)
	names := []*json5.Node{include}
	if include.Kind == json5.List {
		names = include.Items
	}
	var layers []layer
	for _, name := range names {
		if name.Kind != json5.String {
			r.failf(at, "must be a path in quotes, or a list of them")
		} else if included, ok := r.include(at, name.Text); ok {
			layers = append(layers, r.expand(path, included)...)
		}
	}
	if len(l.Members) > 1 || len(layers) == 0 {
		if len(layers) > 0 && layers[len(layers)-1].Kind != json5.Object {
			r.failf(at, "has keys beside it, so the included file must hold an object")
		}
		own := *l.Node
		own.Members = maps.Clone(l.Members)
		delete(own.Members, includeKey)
		layers = append(layers, layer{&own, l.from})
	}
	r.expanded[l.Node] = layers
	return layers
}

func (r *reader) include(at value, name string) (layer, bool) {
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(at.top().from.path), name)
	}
	path = filepath.Clean(path)
	depth := 0
	for from := at.top().from; from != nil; from = from.includedBy {
		if depth++; from.path == path {
			r.failf(at, "%q includes itself: break the circle", path)
		}
	}
	if r.includes++; depth > maxIncludeDepth || r.includes > maxIncludes {
		r.failf(at, "includes go more than %d deep or name more than %d files: merge some", maxIncludeDepth, maxIncludes)
	}
	if r.err == nil && !r.mayInclude(path) {
		r.failf(at, "%q is outside the configuration's folder: move it there, or add its folder to OPENCLAW_INCLUDE_ROOTS", path)
	}
	if r.err != nil {
		return layer{}, false
	}
	included, err := r.parse(&source{path, at.top().from})
	if err != nil {
		r.failf(at, "cannot read %q (%v): correct the path or the file", path, err)
	}
	return included, r.err == nil
}

func (r *reader) mayInclude(path string) bool {
	extra, _ := r.variable("OPENCLAW_INCLUDE_ROOTS")
	return slices.ContainsFunc(append(filepath.SplitList(extra), filepath.Dir(r.path)), func(root string) bool {
		root = strings.TrimSpace(root)
		if !filepath.IsAbs(root) && !strings.HasPrefix(root, "~") {
			return false
		}
		return within(resolvePath(root, "", openClawHome()), path)
	})
}

func within(dir, path string) bool {
	inside, err := filepath.Rel(realPath(dir), realPath(path))
	return err == nil && filepath.IsLocal(inside)
}

// realPath follows links in as much of an absolute path as exists.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}
