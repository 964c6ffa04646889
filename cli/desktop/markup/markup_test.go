package markup

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	_ "taskhost/fixtures/seeded"
)

// page applies patches as the page does.
type page struct {
	settled []string
	tail    []uint16
	traffic int
}

func (p *page) apply(patch Patch) {
	if patch.Reset {
		p.settled, p.tail = nil, nil
	}
	all := append(p.tail[:patch.Keep], utf16.Encode([]rune(patch.HTML))...)
	p.settled, p.tail = append(p.settled, string(utf16.Decode(all[:patch.Done]))), all[patch.Done:]
	p.traffic += len(patch.HTML)
}

func (p *page) String() string { return strings.Join(p.settled, "") + string(utf16.Decode(p.tail)) }

func whole(text string) string { return new(Stream).Update(text, true).HTML }

func streamed(s Stream, text string, step func() int) *page {
	p := new(page)
	for n := step(); n < len(text); n += step() {
		p.apply(s.Update(text[:runeStart(text, n)], false))
	}
	p.apply(s.Update(text, true))
	return p
}

func TestMarkdown(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"**bold** and `code`", "<p><strong>bold</strong> and <code>code</code></p>"},
		{"one\r\ntwo", "one<br>\ntwo"},
		{"a <b>tag</b>", "a &lt;b&gt;tag&lt;/b&gt;"},
		{"<script>alert(1)</script>", "&lt;script&gt;alert(1)&lt;/script&gt;"},
		{"[x](javascript:alert(1))", `<span class="reference" title="javascript:alert(1)">x</span>`},
		{"[x](main.go)", `<span class="reference" title="main.go">x</span>`},
		{"[x](https://example.com/?a=1&b=2)", `<a href="https://example.com/?a=1&amp;b=2"`},
		{"see https://example.com.", `>https://example.com</a>.`},
		{"![cat](https://example.com/cat.png)", `>[image: cat]</a>`},
		{"| a |\n|--:|\n| 1<br>2 |", `<td align="right">1<br>2</td>`},
		{"- [x] done", `type="checkbox"`},
		{"```go\nreturn f(\"<\", 1) // c\n```", `<span class="k">return</span> f(<span class="s">&#34;&lt;&#34;</span>, <span class="n">1</span>) <span class="c">// c</span>`},
		{"```sh\necho $# # c\n```", `$# <span class="c"># c</span>`},
		{"```json\n{\"k\": \"v\"}\n```", `<span class="s">&#34;k&#34;</span>: <span class="s">`},
		{"```\nreturn 1\n```", "<code>return 1\n</code>"},
		{"[early][1]\n\n" + strings.Repeat("filler\n\n", window) + "[1]: https://example.com\n", `<a href="https://example.com" `},
	} {
		if got := whole(c.text); !strings.Contains(got, c.want) {
			t.Errorf("%.60q gave %.300q, which lacks %q", c.text, got, c.want)
		}
	}
}

func TestBlocksLongerThanTheWindowKeepTheirShape(t *testing.T) {
	const n = 5000
	for _, c := range []struct{ name, text, each string }{
		{"code", "```go\n" + strings.Repeat("# not a heading\nfunc\n\n", n) + "```\n", `<span class="k">func</span>`},
		{"code in a list", "1. item\n\n   ```go\n" + strings.Repeat("   func\n", n) + "   ```\n", `<span class="k">func</span>`},
		{"table", "| a | b |\n|---|---|\n" + strings.Repeat("| cell | 2 |\n", n), "<td>cell</td>"},
		{"list", strings.Repeat("- item\n  - **inner**\n", n), "<li>item\n<ul>\n<li><strong>inner</strong>"},
		{"paragraph", strings.Repeat("**wörd** ", n), "<strong>wörd</strong>"},
	} {
		got := whole(c.text + "\n# The end\n")
		if count := strings.Count(got, c.each); count != n || !strings.HasSuffix(got, "<h1>The end</h1>\n") || strings.Count(got, "<h1>") != 1 {
			t.Errorf("%s: %d of %d parts, and it ends in %q", c.name, count, n, got[len(got)-60:])
		}
	}
}

func TestOutput(t *testing.T) {
	got := (&Stream{Plain: true}).Update("\x1b[31m*red*\x1b[0m <b>\r\n10%\r100%\n\x1b]0;title\adone\x1b[", true).HTML
	if want := "<div>*red* &lt;b&gt;\n100%\ndone</div>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDiff(t *testing.T) {
	got := Diff("a.go", "--- a\n+++ b\n@@ -9,2 +9,3 @@\n x\n--- <\r\n+++ y\n+go\n\\ No newline at end of file\n@@ -50 +51 @@\n")
	want := `<div data-line="9">x</div><div class="del" data-line="10">-- &lt;</div>` +
		`<div class="ins" data-line="10">++ y</div><div class="ins" data-line="11"><span class="k">go</span></div><div class="gap">@@ -50 +51 @@</div>`
	if got.HTML != want || got.Added != 2 || got.Removed != 1 {
		t.Errorf("got %+v", got)
	}
	long := Diff("a", "@@ -0,0 +1,9000 @@\n"+strings.Repeat("+x\n", 9000))
	if long.Added != 9000 || strings.Count(long.HTML, "<div") > maxDiffLines+1 {
		t.Errorf("a long diff counted %d lines and drew %d", long.Added, strings.Count(long.HTML, "<div"))
	}
}

var fragments = []string{
	"word ", "wörd 😀 ", "\n", "\n\n", "\r\n", "# Title\n", "- item\n", "  - inner\n", "1. first\n", "> quote\n", "```go\n", "```\n", "    code\n",
	"| a | b |\n|---|---|\n", "| 1 | 2 |\n", "===\n", "**", "`", "[a][1]", "[1]: https://example.com\n", "<div>\n", "<img src=x onerror=y>", "\x1b[1m", `"`,
}

func TestHowTextIsSplitChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for _, fragment := range rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 30).Draw(t, "fragments") {
			text.WriteString(strings.Repeat(fragment, rapid.SampledFrom([]int{1, 1, 1, 2, 40, 700}).Draw(t, "times")))
		}
		s := Stream{Plain: rapid.Bool().Draw(t, "plain")}
		p := streamed(s, text.String(), func() int { return rapid.SampledFrom([]int{1, 7, 900, 5000, 20000}).Draw(t, "step") })
		if got, want := p.String(), s.Update(text.String(), true).HTML; got != want {
			t.Fatalf("streaming differs from byte %d on", commonPrefix(got, want))
		}
		for _, part := range p.settled {
			if err := inertAndWhole(part); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestTrafficIsLinear(t *testing.T) {
	for _, unit := range []string{"x", "word ", "A **line** of prose.\n\n", "- item\n", "return f(1)\n"} {
		text := strings.Repeat(unit, 64<<10/len(unit))
		if unit[0] == 'r' {
			text = "```go\n" + text
		}
		p := streamed(Stream{}, text, func() int { return 200 })
		if size := len(p.String()); p.traffic > 2*size {
			t.Errorf("%q: %d bytes were sent for %d of HTML", unit, p.traffic, size)
		}
	}
}

// inertAndWhole checks that markup is balanced and has only elements and attributes that cannot act.
func inertAndWhole(markup string) error {
	elements := strings.Fields("a blockquote br button code del div em h1 h2 h3 h4 h5 h6 hr input li ol p pre span strong table tbody td th thead tr ul")
	attributes := strings.Fields("align checked class data-line disabled href rel start tabindex target title type")
	open := 0
	for tokens := html.NewTokenizer(strings.NewReader(markup)); ; {
		kind := tokens.Next()
		token := tokens.Token()
		switch {
		case kind == html.ErrorToken && (open != 0 || tokens.Err() != io.EOF): //nolint:errorlint // the tokenizer documents io.EOF itself
			return fmt.Errorf("%d elements are left open", open)
		case kind == html.ErrorToken:
			return nil
		case kind == html.TextToken:
		case !slices.Contains(elements, token.Data):
			return fmt.Errorf("the markup holds %s", token)
		case kind == html.EndTagToken:
			open--
		case !slices.Contains([]string{"br", "hr", "input"}, token.Data):
			open++
		}
		for _, a := range token.Attr {
			scheme, _, _ := strings.Cut(strings.ToLower(a.Val), ":")
			if !slices.Contains(attributes, a.Key) || a.Key == "href" && !slices.Contains([]string{"http", "https", "mailto"}, scheme) {
				return fmt.Errorf("the markup holds %s", token)
			}
		}
	}
}

func FuzzMarkup(f *testing.F) {
	for _, seed := range append(fragments, `[x](<data:text/html,"> "t\"")`, "<javascript:x>", "```\"><i>\n'\\", "@@ -1 +1 @@\n+<") {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, pick uint8) {
		if !utf8.ValidString(text) {
			t.Skip("events hold only valid UTF-8")
		}
		languages := strings.Fields("go js py rs c php rb sh lua sql json yaml css html diff")
		language := languages[int(pick)%len(languages)]
		long := strings.Repeat(text, 1+2*window/(len(text)+1))
		for _, markup := range []string{whole(text), whole(long), Code(language, text), Diff("f."+language, text).HTML, (&Stream{Plain: true}).Update(text, true).HTML} {
			if err := inertAndWhole(markup); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkStream(b *testing.B) {
	const unit = "Some **prose** with `code`.\n\n```go\nreturn f(1, \"x\") // why\n```\n\n- an item\n\n"
	for _, size := range []int{1 << 20, 2 << 20} {
		text := strings.Repeat(unit, size/len(unit))
		b.Run(fmt.Sprint(size>>20, "MB"), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				streamed(Stream{}, text, func() int { return 2000 })
			}
		})
	}
}
