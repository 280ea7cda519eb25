package dispatch

import "time"

const (
	smallestChunk = 16 << 10
	firstChunk    = 128 << 10
	largestChunk  = 1 << 20 // it bounds a transfer's memory
	quickChunk    = time.Second
)

// nextChunk sizes the next piece of a file by how long the last one took. Each costs a round trip, but other chats' frames
// and the pings wait behind it.
func nextChunk(size int, took time.Duration) int {
	switch {
	case took < quickChunk:
		return min(2*size, largestChunk)
	case took > 4*quickChunk:
		return max(size/2, smallestChunk)
	}
	return size
}
