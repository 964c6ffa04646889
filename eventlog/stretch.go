package eventlog

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/klauspost/compress/snappy"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// A stretch is deltas of one stream with consecutive receipts, stored as the Snappy block of:
//
//	uvarint length, call id
//	for each delta: varint milliseconds since the previous one, uvarint length of its text
//	every delta's text, end to end
//
// The row holds the first receipt and time.

// stretchLength returns how many of the leading events can share a row.
func stretchLength(events []event.Event) int {
	n := 1
	for n < len(events) && event.SameStream(events[0].Data, events[n].Data) && events[n].Receipt == events[n-1].Receipt.Next() {
		n++
	}
	return n
}

// stretches splits events into the groups that each share a row.
func stretches(events []event.Event) iter.Seq[[]event.Event] {
	return func(yield func([]event.Event) bool) {
		for rest := events; len(rest) > 0; {
			n := stretchLength(rest)
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func encodeStretch(events []event.Event) []byte {
	call := event.DeltaOf(events[0].Data).Call
	raw := append(binary.AppendUvarint(make([]byte, 0, 32+8*len(events)), uint64(len(call))), call...)
	previous := events[0].Time.UnixMilli()
	for _, e := range events {
		raw = binary.AppendVarint(raw, e.Time.UnixMilli()-previous)
		raw = binary.AppendUvarint(raw, uint64(len(event.DeltaOf(e.Data).Text)))
		previous = e.Time.UnixMilli()
	}
	for _, e := range events {
		raw = append(raw, event.DeltaOf(e.Data).Text...)
	}
	return compress(raw)
}

// decodeStretch appends the deltas of a stretch that lie in q.
// The stretch begins with the revision, receipt and time of first.
func decodeStretch(dst []event.Event, first event.Event, kind event.Kind, count int64, data []byte, q span) ([]event.Event, error) {
	raw, err := decompress(data)
	if err != nil {
		return nil, err
	}
	size, n := binary.Uvarint(raw)
	if n <= 0 || size > uint64(len(raw)-n) || count > int64(len(raw)) {
		return nil, errMalformed
	}
	call, raw := string(raw[n:][:size]), raw[n:][size:]

	// marks[i+1] holds the time of delta i, and where its text ends.
	type mark struct {
		time int64
		end  uint64
	}
	marks := make([]mark, count+1)
	marks[0].time = first.Time.UnixMilli()
	for i := range count {
		elapsed, n := binary.Varint(raw)
		size, m := binary.Uvarint(raw[max(n, 0):])
		if n <= 0 || m <= 0 || size > uint64(len(raw)) {
			return nil, errMalformed
		}
		marks[i+1], raw = mark{marks[i].time + elapsed, marks[i].end + size}, raw[n+m:]
	}
	if marks[count].end != uint64(len(raw)) {
		return nil, errMalformed
	}

	text, e := string(raw), first
	from, to := max(q.after+1-first.Revision, 0), min(q.until+1-first.Revision, count)
	for i := range to {
		// When merging, only the last delta is appended, with the text of them all.
		if i >= from && (!q.merge || i == to-1) {
			start := i
			if q.merge && from < i {
				start, e.First = from, first.Revision+from
			}
			e.Time = fromMillis(marks[i+1].time)
			e.Data = event.NewDelta(kind, event.Delta{Call: call, Text: text[marks[start].end:marks[i+1].end]})
			dst = append(dst, e)
		}
		e.Revision, e.Receipt = e.Revision+1, e.Receipt.Next()
	}
	return dst, nil
}

func isDelta(kind event.Kind) bool { return event.NewDelta(kind, event.Delta{}) != nil }

func fromMillis(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

func compress(raw []byte) []byte { return snappy.Encode(nil, raw) }

// maxBlock keeps a damaged length from exhausting memory.
const maxBlock = 1 << 30

func decompress(block []byte) ([]byte, error) {
	if size, err := snappy.DecodedLen(block); err != nil || size > maxBlock {
		return nil, errMalformed
	}
	raw, err := snappy.Decode(nil, block)
	if err != nil {
		return nil, errMalformed
	}
	return raw, nil
}

func compressJSON(v any) ([]byte, error) {
	raw, err := json.Marshal(v)
	return compress(raw), err
}
