package archive

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"taskhost/eventlog/event"
)

// zeros is an endless input that counts what was read of it.
type zeros struct{ read int }

func (z *zeros) Read(p []byte) (int, error) {
	clear(p)
	z.read += len(p)
	return len(p), nil
}

func TestWhatIsNoArchiveIsRefusedFromItsFirstBytes(t *testing.T) {
	var in zeros
	if _, err := NewReader(&in); err == nil || !strings.Contains(err.Error(), "not a taskhost archive") || in.read > 1<<20 {
		t.Errorf("it gave %v after %d bytes", err, in.read)
	}
	if _, err := NewReader(io.MultiReader(strings.NewReader(strings.Repeat("\n", 1<<20)), &in)); err == nil {
		t.Error("blank lines were taken for an archive")
	}
}

func TestAMessageIsHeldToTheLimitsOfASend(t *testing.T) {
	task := event.NewID()
	line := func(revision int, kind, data string) string {
		return fmt.Sprintf(`{"task":"%s","revision":%d,"receipt":"%s","time":"2027-01-01T00:00:00Z","kind":%q,"data":%s}`+"\n", task, revision, event.NewID(), kind, data)
	}
	for blocks, want := range map[int]string{300: "line 3: the message has 301 blocks", 1_000_000: "more than 100000 values"} {
		_, err := read([]byte(fmt.Sprintf(`{"archive":"taskhost","format":1,"task":"%s"}`+"\n", task) + line(1, "task.created", "{}") +
			line(2, "message.admitted", `{"blocks":[`+strings.Repeat("{},", blocks)+`{}]}`)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%d blocks gave %v", blocks, err)
		}
	}
}
