package state

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// bbolt checksums only its meta pages. A flipped digit in a cursor would still be good JSON, so each record ends in a CRC.

var errChecksum = errors.New("its checksum is wrong")

func seal(value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, crc32.ChecksumIEEE(value))
}

func unseal(sealed []byte) ([]byte, error) {
	end := len(sealed) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return nil, errChecksum
	}
	return sealed[:end], nil
}
