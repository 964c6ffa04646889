package eventlog

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
)

// When SQLite moves rows between pages it leaves their old bytes in the unused
// middle of a page, where secure_delete never looks. This file zeroes those
// gaps, by the layout in https://sqlite.org/fileformat.html.

const (
	// wipePages bounds one transaction of wiping.
	wipePages = 1000
	// maxWipedPages is the page number from which a link to it, at the start of
	// an overflow page, could be taken for the header of a b-tree page.
	maxWipedPages = 2 << 24
	// lockOffset is the place in the file whose page SQLite never uses.
	lockOffset = 1 << 30
)

// wipe zeroes the gap of every b-tree page after the first, which has only the schema.
func (l *Log) wipe(ctx context.Context) error {
	for from, pages := 2, 2; from <= pages; from += wipePages {
		if err := ctx.Err(); err != nil {
			return err
		} else if pages >= maxWipedPages {
			return fmt.Errorf("the database %w to be cleared of every trace of deleted text", ErrTooLarge)
		}
		err := l.write(false, func(w *writer) error {
			var mapped bool
			_, err := w.one(`SELECT page_count, auto_vacuum != 0 FROM pragma_page_count, pragma_auto_vacuum`, nil, &pages, &mapped)
			if err != nil || pages >= maxWipedPages {
				return err
			}
			return w.wipe(from, min(from+wipePages-1, pages), mapped)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) wipe(first, last int, mapped bool) error {
	wiped := map[int][]byte{}
	var number int
	var page sql.RawBytes
	err := w.each(`WITH RECURSIVE pages (n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM pages WHERE n < ?2)
		SELECT pgno, data FROM pages CROSS JOIN sqlite_dbpage ON pgno = n`, []any{first, last}, []any{&number, &page}, func() error {
		if mapped && isPointerMap(number, len(page)) {
			return nil
		}
		if start, end := gapOf(page); bytes.Count(page[start:end], []byte{0}) < end-start {
			wiped[number] = bytes.Clone(page)
			clear(wiped[number][start:end])
		}
		return nil
	})
	for number, page := range wiped {
		if err == nil {
			err = w.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, number)
		}
	}
	return err
}

// isPointerMap reports whether a page is one of auto_vacuum's, which can start as a b-tree page does.
func isPointerMap(number, size int) bool {
	every := size/5 + 1
	nearest := (number-2)/every*every + 2
	if nearest == lockOffset/size+1 {
		nearest++
	}
	return number == nearest
}

// gapOf returns what lies between a b-tree page's cell pointers and its cells, and nothing of any other page.
func gapOf(page []byte) (start, end int) {
	switch page[0] {
	case 2, 5: // interior
		start = 12
	case 10, 13: // leaf
		start = 8
	default:
		return 0, 0
	}
	start += 2 * int(binary.BigEndian.Uint16(page[3:]))
	end = int(binary.BigEndian.Uint16(page[5:]))
	if end == 0 {
		end = 1 << 16
	}
	if start > end || end > len(page) {
		return 0, 0
	}
	return start, end
}
