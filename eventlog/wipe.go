package eventlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"
)

// When SQLite moves rows between pages it leaves their old bytes in the unused
// middle of a page, where secure_delete never looks. This file zeroes those
// gaps, by the layout in https://sqlite.org/fileformat.html.

const (
	// An overflow page starts with the number of the next one. From maxWipedPages
	// on, such a number could be mistaken for the header of a b-tree page.
	maxWipedPages = 2 << 24
	// SQLite never uses the page at lockOffset in the file.
	lockOffset = 1 << 30
	// wipePasses bounds how often the file is read again because it changed meanwhile.
	wipePasses = 3
)

// stalePage is a page whose gap was not empty. The checksum tells whether it has changed since.
type stalePage struct {
	number int
	sum    uint32
}

// wipe zeroes the gap of every b-tree page, and leaves the WAL empty.
func (l *Log) wipe(ctx context.Context, wait time.Duration) error {
	for pass, again := 0, true; again && pass < wipePasses; pass++ {
		if err := l.emptyWAL(ctx, wait); err != nil {
			return err
		}
		pages, err := l.findStalePages(ctx)
		if err != nil {
			return err
		}
		again = false
		err = writeEach(ctx, l, pages, func(w *writer, page stalePage) error {
			moved, err := w.wipePage(page)
			again = again || moved
			return err
		})
		if err != nil {
			return err
		}
	}
	return l.emptyWAL(ctx, wait)
}

// findStalePages reads the file itself and needs no lock. Its read transaction
// keeps later commits in the WAL, so the file does not change meanwhile.
func (l *Log) findStalePages(ctx context.Context) (stale []stalePage, err error) {
	reading, err := l.Reader.pool.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reading.Rollback() }() // It changed nothing.
	var size, count int
	var mapped bool
	const layout = `SELECT page_size, page_count, auto_vacuum != 0 FROM pragma_page_size, pragma_page_count, pragma_auto_vacuum`
	if err := reading.QueryRowContext(ctx, layout).Scan(&size, &count, &mapped); err != nil {
		return nil, err
	}
	if count >= maxWipedPages {
		return nil, fmt.Errorf("the database %w to be cleared of every trace of deleted text", ErrTooLarge)
	}
	chunk := make([]byte, 256<<10)
	// The first page has only the schema.
	for number := 2; ctx.Err() == nil; {
		n, err := l.w.files.main.ReadAt(chunk, int64(number-1)*int64(size))
		for at := 0; at+size <= n; at, number = at+size, number+1 {
			page := chunk[at : at+size]
			if !isZero(gapOf(page)) && (!mapped || !isPointerMap(number, size)) {
				stale = append(stale, stalePage{number, crc32.ChecksumIEEE(page)})
			}
		}
		if errors.Is(err, io.EOF) {
			return stale, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

func isZero(gap []byte) bool { return bytes.Count(gap, []byte{0}) == len(gap) }

// wipePage zeroes a page's gap. It reports whether the stale bytes may have
// moved elsewhere since the page was read: SQLite can renumber the pages that it balances.
func (w *writer) wipePage(stale stalePage) (moved bool, err error) {
	var page []byte
	found, err := w.one(`SELECT data FROM sqlite_dbpage WHERE pgno = ?`, []any{stale.number}, &page)
	if !found {
		return true, err
	}
	moved = crc32.ChecksumIEEE(page) != stale.sum
	clear(gapOf(page))
	return moved, w.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, stale.number)
}

// isPointerMap reports whether a page is one of auto_vacuum's maps. Their first byte can look like a b-tree page's.
func isPointerMap(number, size int) bool {
	every := size/5 + 1
	nearest := (number-2)/every*every + 2
	if nearest == lockOffset/size+1 {
		nearest++
	}
	return number == nearest
}

// gapOf returns the bytes between a b-tree page's cell pointers and its cells. For any other page it returns nil.
func gapOf(page []byte) []byte {
	var start int
	switch page[0] {
	case 2, 5: // interior
		start = 12
	case 10, 13: // leaf
		start = 8
	default:
		return nil
	}
	start += 2 * int(binary.BigEndian.Uint16(page[3:]))
	end := int(binary.BigEndian.Uint16(page[5:]))
	if end == 0 {
		end = 1 << 16
	}
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}
