package content

import (
	"math/bits"
	"math/rand/v2"
	"sync"
)

// wholeSize is the size up to which content stays in one piece.
const wholeSize = 16 << 10

// gear gives each byte a fixed random value. Other values would still be
// correct, but new versions would then share no pieces with stored ones.
var gear = sync.OnceValue(func() *[256]uint64 {
	var table [256]uint64
	source := rand.NewPCG(1, 2)
	for i := range table {
		table[i] = source.Uint64()
	}
	return &table
})

// Cut splits data into at least one piece. A boundary depends only on the 64
// bytes before it, so an edit leaves the pieces around it as they were.
//
// An edit costs one piece and a list of all of them. The sum is least when pieces
// grow with the square root of the size: about 10 KiB in 1 MiB, and 80 KiB in 32 MiB.
func Cut(data []byte) [][]byte {
	if len(data) <= wholeSize {
		return [][]byte{data}
	}
	scale := max(12, bits.Len(uint(len(data)))/2+3)
	smallest, largest := 1<<(scale-2), 1<<(scale+2)
	var pieces [][]byte
	for len(data) > 0 {
		end := boundary(data[:min(len(data), largest)], smallest, scale)
		pieces = append(pieces, data[:end:end])
		data = data[end:]
	}
	return pieces
}

// boundary returns the first place after from where the top bits of a rolling hash are zero, or else the end.
func boundary(data []byte, from, zeroBits int) int {
	table, limit := gear(), uint64(1)<<(64-zeroBits)
	var hash uint64
	for i := from - 64; i < len(data); i++ {
		hash = hash<<1 + table[data[i]]
		if hash < limit && i >= from {
			return i + 1
		}
	}
	return len(data)
}
