package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
)

// Tasks that grow side by side make SQLite move rows between pages, and it leaves copies where they were.
func TestDeletedTextIsInNoPageThatItOnceLayIn(t *testing.T) {
	f, dice := newFixture(t), rand.New(rand.NewPCG(1, 2))
	mark := func(i int) string { return fmt.Sprintf("secret%03dx", i) }
	var tasks []*Task
	for i := range 60 {
		tasks = append(tasks, must(f.Task(f.turn(mark(i), "ok"))))
		defer tasks[i].Release()
	}
	for range 1500 {
		i := dice.IntN(len(tasks))
		must(tasks[i].Append(Entry{Data: &event.Notice{Text: strings.Repeat(mark(i), 1+dice.IntN(60))}}))
	}
	ok(t, f.Tidy(t.Context()))
	for i := 0; i < len(tasks); i += 2 {
		ok(t, f.Delete(tasks[i].ID()))
	}
	ok(t, f.Scrub(t.Context()))
	files := append(must(os.ReadFile(f.path)), must(os.ReadFile(f.path+"-wal"))...)
	for i := range tasks {
		if found := bytes.Contains(files, []byte(mark(i))); found != (i%2 == 1) {
			t.Errorf("the text of task %d is in the files: %v", i, found)
		}
	}
	if problems := f.problems(); problems != nil {
		t.Error(problems)
	}
}

func TestScrubWaitsForAReaderWhileCommitsGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		doomed := f.turn("doomed", "ok")
		reading := must(f.Reader.pool.BeginTx(t.Context(), nil))
		ok(t, reading.QueryRowContext(t.Context(), `SELECT count(*) FROM events`).Scan(new(int)))
		scrubbed := make(chan error, 1)
		go func() { scrubbed <- errors.Join(f.Delete(doomed), f.Scrub(t.Context())) }()
		synctest.Wait()
		f.turn("meanwhile", "ok")
		logs.Same(t, "scrubs finished under the reader", len(scrubbed), 0)
		ok(t, errors.Join(reading.Rollback(), <-scrubbed))
	})
}

func TestRelativesAreFoundAcrossForksOfForks(t *testing.T) {
	f := newFixture(t)
	fork := func(from event.ID) event.ID {
		stage := f.Stage(event.NewID(), "me")
		defer stage.Close()
		ok(t, errors.Join(f.Read(from, 0, 0, stage.Add), stage.Append(event.ID{}, &event.TaskCopied{From: from})))
		return must(stage.Finish()).Task
	}
	delegate := func(parent event.ID) event.ID {
		task := f.Create("me")
		defer task.Release()
		must(task.Append(Entry{Data: &event.TaskCreated{Parent: parent}}))
		return task.ID()
	}
	origin, stranger := f.turn("a"), f.turn("b")
	between := fork(origin)
	far, child, sibling := fork(between), delegate(origin), delegate(origin)
	forkOfChild := fork(child)
	ok(t, f.Delete(between))

	relatives := func(account string, of ...event.ID) []event.ID { return must(f.Relatives(account, of)) }
	logs.Same(t, "of the origin", relatives("me", origin), []event.ID{far, child, sibling, forkOfChild})
	logs.Same(t, "of a child", relatives("me", child), []event.ID{origin, far, forkOfChild})
	logs.Same(t, "of several", relatives("me", far, stranger), []event.ID{origin})
	logs.Same(t, "in another account", relatives("you", origin), nil)
}

func TestPointerMapsAreKnown(t *testing.T) {
	for page, want := range map[[2]int]bool{
		{2, 2048}: true, {3, 2048}: false, {411, 2048}: false, {412, 2048}: true, {822, 2048}: true, {1<<19 + 1, 2048}: false,
		{2, 4096}: true, {3, 4096}: false, {821, 4096}: false, {822, 4096}: true, {1642, 4096}: true,
		{1<<20 + 1, 1024}: false, {1<<20 + 2, 1024}: true, // moved by the lock page
	} {
		logs.Same(t, fmt.Sprint("page and size ", page), isPointerMap(page[0], page[1]), want)
	}
}

func TestDeletedTextIsInNoFile(t *testing.T) {
	f := newFixture(t)
	const secret = "zqxjkvwpfgh"
	shared := []byte("kept by both")
	var doomed, kept event.ID
	for i := range 30 {
		kept = f.turn(fmt.Sprint("other ", i), "words")
		if i == 10 {
			doomed = f.turn("the "+secret, slices.Repeat([]string{secret, " "}, 500)...)
		}
		ok(t, f.Tidy(t.Context()))
	}
	noise := make([]byte, 2<<20)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	for id, own := range map[event.ID][]byte{doomed: slices.Concat(noise, []byte(secret)), kept: nil} {
		task := must(f.Task(id))
		must(task.Append(Entries(&event.FileChanged{Before: &event.FileVersion{Payload: *event.NewPayload(shared)}, After: &event.FileVersion{Payload: *event.NewPayload(own)}})...))
		task.Release()
	}
	receipt := must(f.events(doomed, 1))[0].Receipt
	// The index shares a word's first letters with the one before it.
	files := func() (size int, found bool) {
		for _, entry := range must(os.ReadDir(filepath.Dir(f.path))) {
			data := must(os.ReadFile(filepath.Join(filepath.Dir(f.path), entry.Name())))
			size, found = size+len(data), found || strings.Contains(string(data), secret[2:])
		}
		return size, found
	}
	if _, found := files(); !found {
		t.Fatal("the text was never in a file")
	}

	ok(t, errors.Join(f.Delete(doomed), f.Scrub(t.Context())))
	if size, found := files(); found || size > 1<<20 {
		t.Errorf("the files have %d bytes; the text is in them: %v", size, found)
	}
	if a := must(f.Lookup("me", receipt)); a == nil || !a.Deleted {
		t.Errorf("its receipt gives %+v", a)
	}
	if _, err := f.Task(doomed); !errors.Is(err, ErrDeleted) {
		t.Errorf("opening it gave %v", err)
	}
	logs.Same(t, "the shared payload", must(f.Payload(kept, event.Hash(shared))), shared)
	logs.Same(t, "problems", f.problems(), nil)
}

// Wiping must never touch a page's header, its cell pointers or its cells, whatever the page holds.
func FuzzAGapLiesBetweenThePointersAndTheCells(f *testing.F) {
	f.Add([]byte{13, 0, 0, 0, 2, 1, 0})
	f.Add([]byte{5, 0, 0, 255, 255, 0, 0})
	f.Add([]byte{0, 0, 0, 0, 2, 1, 0})
	f.Fuzz(func(t *testing.T, header []byte) {
		page := bytes.Repeat([]byte{1}, 512)
		copy(page, header)
		before := bytes.Clone(page)
		clear(gapOf(page))
		headerSize, isTree := map[byte]int{2: 12, 5: 12, 10: 8, 13: 8}[before[0]]
		pointers, cells := int(before[3])<<8|int(before[4]), int(before[5])<<8|int(before[6])
		for i := range page {
			if page[i] != before[i] && (!isTree || i < headerSize+2*pointers || i >= cells) {
				t.Fatalf("byte %d of a page that starts with %v was cleared", i, before[:8])
			}
		}
	})
}

func TestTheBlocksOfTheSearchIndexShareTheirPages(t *testing.T) {
	f := newFixture(t)
	var words strings.Builder
	for i := range 40_000 {
		fmt.Fprint(&words, "w", i, " ")
	}
	f.turn(words.String(), "ok")
	ok(t, f.Tidy(t.Context()))
	var blocks, pages int
	must(f.db.one(`SELECT sum(ncell), count(*) FROM dbstat WHERE name = 'search_0_data' AND pagetype = 'leaf'`, nil, &blocks, &pages))
	if blocks < 4*pages {
		t.Errorf("%d blocks take %d b-tree pages", blocks, pages)
	}
}
