package changes

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/content"
	"taskhost/projections"
)

const (
	binaryMark = "\nGIT binary patch\n"
	linkMode   = "120000"
)

// patch is the change to one file, which it writes as git would, so that git apply takes it.
type patch struct {
	oldName, name string
	before, after fingerprint
	old, now      []byte
	modeChanged   bool
}

func (p patch) String() string {
	if p.before.exists() && p.after.exists() && p.before.mode.Type() != p.after.mode.Type() {
		removal, addition := p, p
		removal.after, removal.now = fingerprint{}, nil
		addition.before, addition.old = fingerprint{}, nil
		return removal.String() + addition.String()
	}
	from, to := quote("a/"+strings.TrimPrefix(p.oldName, "/")), quote("b/"+strings.TrimPrefix(p.name, "/"))
	header := "diff --git " + from + " " + to + "\n"
	switch {
	case !p.before.exists():
		header, from = header+"new file mode "+gitMode(p.after)+"\n", "/dev/null"
	case !p.after.exists():
		header, to = header+"deleted file mode "+gitMode(p.before)+"\n", "/dev/null"
	case p.modeChanged && !p.before.sameMode(p.after):
		header += "old mode " + octal(p.before) + "\nnew mode " + octal(p.after) + "\n"
	}
	if p.oldName != p.name {
		header += "similarity index 100%\nrename from " + quote(p.oldName) + "\nrename to " + quote(p.name) + "\n"
	}
	switch {
	case bytes.Equal(p.old, p.now):
		return header
	case content.IsBinary(p.old) || content.IsBinary(p.now):
		return header + "index " + objectName(p.before, p.old) + ".." + objectName(p.after, p.now) + binaryMark + literal(p.now)
	}
	return header + "--- " + from + "\n+++ " + to + "\n" + projections.Hunks(p.old, p.now)
}

// octal returns a mode with every permission bit, or "" if there is no file.
func octal(f fingerprint) string {
	switch {
	case !f.exists():
		return ""
	case !f.modeKnown:
		return gitMode(f)
	}
	return strconv.FormatUint(uint64(f.mode), 8)
}

// gitMode returns the nearest of the modes that git knows.
func gitMode(f fingerprint) string {
	switch {
	case f.is(event.Link):
		return linkMode
	case f.mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// quote writes a name as git does when a byte of it could be read as part of the patch.
func quote(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == '\uFFFD' }) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		switch escape := strings.IndexByte("\t\n\r\"\\", b); {
		case escape >= 0:
			quoted = append(quoted, '\\', `tnr"\`[escape])
		case b < ' ' || b > '~':
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		default:
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}

// objectName returns git's name for content, which git apply checks before it replaces a binary file.
func objectName(f fingerprint, data []byte) string {
	if !f.exists() {
		return strings.Repeat("0", 2*sha1.Size)
	}
	return fmt.Sprintf("%x", sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(data)), data...)))
}

// literal returns the body of a binary patch: the content, deflated, in lines of
// git's own base 85. Each line starts with a letter that says how many bytes it holds.
func literal(data []byte) string {
	const (
		lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	out := fmt.Appendf(nil, "literal %d\n", len(data))
	for deflated.Len() > 0 {
		line := deflated.Next(len(lengths))
		out = append(out, lengths[len(line)-1])
		for ; len(line) > 0; line = line[min(4, len(line)):] {
			var group [4]byte
			copy(group[:], line)
			value := binary.BigEndian.Uint32(group[:])
			for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
				out = append(out, digits[value/unit%85])
			}
		}
		out = append(out, '\n')
	}
	return string(out) + "\n"
}
