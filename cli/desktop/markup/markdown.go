package markup

import (
	"html"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	goldmark "github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"
)

var gfm = sync.OnceValue(func() parser.Parser { return parser.New(parser.WithExtensions(extension.NewGFMParser())) })

var toHTML = sync.OnceValue(func() goldmark.Renderer {
	return goldmark.New(goldmark.WithHardWraps(), goldmark.WithExtensions(
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.NewStrikethroughHTMLRenderer(),
		extension.NewTaskListItemHTMLRenderer(),
		inert{},
	))
})

func parse(source string, options ...parser.ParseOption) ast.Node {
	return gfm().ParseStringSource(source, options...)
}

// markdown renders source, which may use the known links, and returns those that it defines.
func markdown(out *strings.Builder, source string, known definitions) []parser.LinkDefinition {
	context := linked{parser.NewContext(), known}
	_ = toHTML().RenderStringSource(out, source, parse(source, parser.WithContext(context))) // only a writer fails
	return context.LinkDefinitions()
}

// definitions holds link reference definitions by normalized label.
type definitions map[string]parser.LinkDefinition

func (d definitions) with(more []parser.LinkDefinition) definitions {
	for _, link := range more {
		if d == nil {
			d = definitions{}
		}
		if label := util.ToLinkReference(link.Label()); d[label] == nil {
			// The original refers to its own piece by position.
			d[label] = parser.NewLinkDefinition(link.Label(), link.Destination(), link.Title())
		}
	}
	return d
}

// linked lets one piece of a text use the definitions of the others.
type linked struct {
	parser.Context
	known definitions
}

func (l linked) LinkDefinition(label string) (parser.LinkDefinition, bool) {
	if link, ok := l.known[label]; ok {
		return link, true
	}
	return l.Context.LinkDefinition(label)
}

// inert renders every node that could act or load something, and code.
type inert struct{}

func (inert) RendererOptions(*goldmark.Config) []goldmark.Option {
	return []goldmark.Option{
		around(ast.KindRawHTML, func(n *ast.RawHTML, source []byte) (string, string) {
			if raw := n.Value.Str(source); !strings.EqualFold(strings.TrimRight(raw, "/ >"), "<br") {
				return html.EscapeString(raw), ""
			}
			return "<br>", "" // the only way to break a line in a table
		}),
		around(ast.KindHTMLBlock, func(n *ast.HTMLBlock, source []byte) (string, string) {
			return `<p class="verbatim">` + html.EscapeString(n.Value.Str(source)), "</p>"
		}),
		around(ast.KindLink, func(n *ast.Link, source []byte) (string, string) {
			return link(n.Destination.Value(source))
		}),
		around(ast.KindAutoLink, func(n *ast.AutoLink, source []byte) (string, string) {
			before, after := link(n.Destination.Value(source))
			return before + html.EscapeString(n.Label.Value(source)), after
		}),
		around(ast.KindImage, func(n *ast.Image, source []byte) (string, string) {
			before, after := link(n.Destination.Value(source))
			return before + "[image: ", "]" + after
		}),
		around(ast.KindCodeBlock, func(n *ast.CodeBlock, source []byte) (string, string) {
			language, _ := n.Language(source)
			return Code(language, n.Value.Str(source)), ""
		}),
	}
}

// around renders a kind of node as HTML before and after its children.
func around[N ast.Node](kind ast.NodeKind, tags func(N, []byte) (before, after string)) goldmark.Option {
	return goldmark.WithNodeRenderer(kind, goldmark.NodeRendererFunc(
		func(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
			if !entering && !node.HasChildren() {
				return ast.WalkContinue, nil
			}
			text, after := tags(node.(N), source)
			if !entering {
				text = after
			} else if !node.HasChildren() {
				text += after
			}
			_, err := io.WriteString(w, text)
			return ast.WalkContinue, err
		}))
}

// link returns the tags of a link to the web. Any other target is only shown.
func link(target string) (before, after string) {
	escaped := html.EscapeString(target)
	if u, err := url.Parse(target); err == nil && (u.Scheme == "mailto" || u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")) {
		return `<a href="` + escaped + `" title="` + escaped + `" target="_blank" rel="noopener noreferrer">`, "</a>"
	}
	return `<span class="reference" title="` + escaped + `">`, "</span>"
}

// Code returns a block of highlighted code with its language and a copy button.
func Code(language, code string) string {
	var out strings.Builder
	out.WriteString(`<div class="code"><div class="code-head"><span>` + html.EscapeString(language) +
		`</span><button type="button" class="copy">Copy</button></div><pre tabindex="0"><code>`)
	highlight(&out, language, code)
	out.WriteString("</code></pre></div>")
	return out.String()
}
