package markup

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	extension "github.com/yuin/goldmark/v2/extension/ast"
)

// seam says how Markdown continues after a cut.
type seam struct {
	joined bool   // the cut fell inside a block
	head   string // the lines that open that block again
}

// cut says how many bytes of text, which follows head, can be rendered without
// the rest. It cuts between blocks, and inside one only if it fills the window.
func cut(head, text string) (int, seam) {
	lines := head + text[:strings.LastIndexByte(text, '\n')+1]
	last := parse(lines).LastChild()
	if n := lineOf(lines, last) - len(head); n > 0 {
		return n, seam{}
	}
	if list, ok := last.(*ast.List); ok {
		if n := lineOf(lines, list.LastChild()) - len(head); n > 0 {
			return n, seam{joined: true}
		}
	}
	head = opening(lines, last)
	if len(head) > window/4 {
		head = ""
	}
	return lastBreak(text), seam{true, head}
}

// opening returns the lines that began the table or code fence that is still open at the end of source.
func opening(source string, last ast.Node) string {
	for node := last; node != nil; node = node.LastChild() {
		rest := source[lineOf(source, node):]
		switch block := node.(type) {
		case *extension.Table:
			if !strings.HasSuffix(source, "\n\n") {
				return firstLines(rest, 2)
			}
		case *ast.CodeBlock:
			opener, code := firstLines(rest, 1), block.Value.Segments()
			if block.CodeBlockKind == ast.CodeBlockKindFenced && (opener == rest || len(code) > 0 && code[len(code)-1].Stop == len(source)) {
				return opener
			}
		}
	}
	return ""
}

// lineOf returns where the line on which node begins starts.
func lineOf(source string, node ast.Node) int {
	if node == nil {
		return 0
	}
	return strings.LastIndexByte(source[:min(max(node.Pos(), 0), len(source))], '\n') + 1
}

func firstLines(text string, count int) string {
	n := 0
	for range count {
		n += strings.IndexByte(text[n:], '\n') + 1
	}
	return text[:n]
}
