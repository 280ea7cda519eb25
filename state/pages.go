package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
)

// bbolt trusts its pages. Over a damaged one it can loop for ever, exhaust memory, overwrite live records or go back a
// commit without a word, and its own Check can do the same. So the file's structure is checked before bbolt sees it.

// Sizes and flags of bbolt's file format, version 2.
const (
	headerSize   = 16 // of a page, of an element in it, and of a bucket's value
	metaSize     = 64
	branchPage   = 0x01
	leafPage     = 0x02
	metaPage     = 0x04
	freelistPage = 0x10
	bucketEntry  = 0x01
	longFreelist = 0xFFFF
)

var (
	u16 = binary.NativeEndian.Uint16
	u32 = binary.NativeEndian.Uint32
	u64 = binary.NativeEndian.Uint64
)

// IsStateFile reports whether a file that starts with these 32 bytes has bbolt's mark.
func IsStateFile(start []byte) bool {
	const magic = 0xED0CDAED
	return u32(start[headerSize:]) == magic
}

// pageWalk keeps its first error. An offset beyond its page panics, which Store.guard reports as damage.
type pageWalk struct {
	file     io.ReaderAt
	pageSize uint64
	claimed  []bool
	digest   uint64
	err      error
}

// checkPages makes sure that each page is either in one tree, once, or free, and adds up the digest on the way.
// It reads with plain calls, so that a large file does not end up resident in the memory map.
func checkPages(file io.ReaderAt, size int64) (digest uint64, err error) {
	if size == 0 {
		return 0, fmt.Errorf("%w: it is empty", ErrDamaged)
	}
	w := &pageWalk{file: file}
	meta := w.meta(0)
	w.pageSize = uint64(u32(meta[8:]))
	if other := w.meta(w.pageSize); u64(other[48:]) > u64(meta[48:]) {
		meta = other
	}
	root, freelist, pages := u64(meta[16:]), u64(meta[32:]), u64(meta[40:])
	if !w.require(pages*w.pageSize <= uint64(size), "it is cut short") {
		return 0, w.err
	}
	w.claimed = make([]bool, pages)
	w.claim(0)
	w.claim(1)
	w.tree("", w.page(root))
	if freelist != math.MaxUint64 { // another program's file may keep none
		w.freelist(w.page(freelist))
	}
	return w.digest, w.err
}

func (w *pageWalk) require(sound bool, problem string) bool {
	if !sound && w.err == nil {
		w.err = fmt.Errorf("%w: %s", ErrDamaged, problem)
	}
	return w.err == nil
}

func (w *pageWalk) read(offset, size uint64) []byte {
	data := make([]byte, size)
	if w.err == nil {
		_, err := w.file.ReadAt(data, int64(offset))
		if w.require(!errors.Is(err, io.EOF), "it is cut short") {
			w.err = err
		}
	}
	return data
}

func (w *pageWalk) meta(offset uint64) []byte {
	page := w.read(offset, headerSize+metaSize)
	meta, sum := page[headerSize:], fnv.New64a()
	_, _ = sum.Write(meta[:56])
	w.require(u16(page[8:]) == metaPage && sum.Sum64() == u64(meta[56:]), "its header is wrong")
	return meta
}

func (w *pageWalk) claim(id uint64) bool {
	if w.require(id < uint64(len(w.claimed)) && !w.claimed[id], "its pages overlap") {
		w.claimed[id] = true
	}
	return w.err == nil
}

// page reads a page with those that it overflows into.
func (w *pageWalk) page(id uint64) []byte {
	if !w.claim(id) {
		return nil
	}
	header := w.read(id*w.pageSize, headerSize)
	w.require(u64(header) == id, "a page is out of place")
	overflow := uint64(u32(header[12:]))
	for i := range overflow {
		if !w.claim(id + 1 + i) {
			return nil
		}
	}
	return w.read(id*w.pageSize, (1+overflow)*w.pageSize)
}

// tree checks all that lies under a page, and returns its first key.
func (w *pageWalk) tree(bucket string, page []byte) (first []byte) {
	if w.err != nil {
		return nil
	}
	kind, count := u16(page[8:]), int(u16(page[10:]))
	w.require(kind == leafPage || kind == branchPage && count > 0, "a page is of the wrong kind")
	for i := 0; i < count && w.err == nil; i++ {
		element := page[headerSize*(1+i):]
		var k []byte
		if kind == branchPage {
			k = element[u32(element):][:u32(element[4:])]
			w.require(bytes.Equal(k, w.tree(bucket, w.page(u64(element[8:])))), "its index is wrong")
		} else {
			entry, keySize := element[u32(element[4:]):], u32(element[8:])
			k = entry[:keySize]
			if value := entry[keySize:][:u32(element[12:])]; u32(element)&bucketEntry != 0 {
				w.bucket(string(k), value)
			} else if bucket != metaBucket || !bytes.Equal(k, digestKey) {
				w.digest += entrySum(bucket, k, value)
			}
		}
		if i == 0 {
			first = k
		}
	}
	return first
}

func (w *pageWalk) bucket(name string, value []byte) {
	w.digest += u64(value[8:]) // its sequence
	if root := u64(value); root != 0 {
		w.tree(name, w.page(root))
	} else if inline := value[headerSize:len(value):len(value)]; w.require(u64(inline) == 0 && u16(inline[8:]) == leafPage, "a bucket is wrong") {
		w.tree(name, inline)
	}
}

func (w *pageWalk) freelist(page []byte) {
	if w.err != nil || !w.require(u16(page[8:]) == freelistPage, "its list of free pages is wrong") {
		return
	}
	count, ids := uint64(u16(page[10:])), page[headerSize:]
	if count == longFreelist {
		count, ids = u64(ids), ids[8:]
	}
	for i := uint64(0); i < count && w.err == nil; i++ {
		w.claim(u64(ids[8*i:]))
	}
}
