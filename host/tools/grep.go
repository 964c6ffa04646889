package tools

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"taskhost/host/secret"
	"taskhost/host/tools/search"
)

const (
	grepLimit   = 200
	maxContext  = 50
	maxGrepLine = 400 // bytes of one line that grep shows
)

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
	Literal    bool   `json:"literal"`
	Multiline  bool   `json:"multiline"`
	Context    count  `json:"context"`
	FilesOnly  bool   `json:"files_only"`
	Limit      count  `json:"limit"`
}

func (b *Box) grep(args grepArgs) (Action, error) {
	expression := args.Pattern
	if expression == "" {
		return Action{}, required("pattern")
	}
	if args.Literal {
		expression = regexp.QuoteMeta(expression)
	}
	if args.IgnoreCase {
		expression = "(?i)" + expression
	}
	if args.Multiline {
		expression = "(?s)" + expression
	}
	pattern, err := search.Compile(expression, args.Multiline)
	if err != nil {
		return Action{}, fmt.Errorf("%w; escape it, or set literal", err)
	}
	query := search.Query{
		Pattern: pattern, Limit: min(cmp.Or(int(args.Limit), grepLimit), maxFound), FilesOnly: args.FilesOnly,
		Context: min(int(args.Context), maxContext),
	}
	return b.searching("Search for "+args.Pattern, args.Path, args.Glob, func(ctx context.Context, in listing) (string, error) {
		var dotenvs []string
		for _, file := range in.files {
			if secret.IsDotenv(file.Name) {
				dotenvs = append(dotenvs, filepath.Join(in.root, file.Name))
			}
		}
		b.RefreshSecrets(dotenvs...)
		query.Show = excerpt(b.Mask(), regexp.MustCompile(expression))
		found, err := search.Grep(ctx, in.root, in.files, query)
		return report(found, in.prefix, query), err
	})
}

// excerpt returns how to show a line. Of a long one, only the part around its first match is shown.
func excerpt(mask secret.Mask, re *regexp.Regexp) func([]byte) string {
	return func(line []byte) string {
		line = mask.Bytes(line)
		if len(line) > maxGrepLine {
			if at := re.FindIndex(line); at != nil && at[0] > maxGrepLine/2 {
				return "[…] " + shorten(lastBytes(line, len(line)-at[0]+maxGrepLine/4), maxGrepLine)
			}
		}
		return shorten(line, maxGrepLine)
	}
}

func report(found search.Found, prefix string, query search.Query) string {
	var lines []string
	for _, hit := range found.Hits {
		if query.FilesOnly {
			lines = append(lines, prefix+hit.Name)
		}
		for i, line := range hit.Lines {
			if query.Context > 0 && len(lines) > 0 && (i == 0 || hit.Lines[i-1].Number+1 < line.Number) {
				lines = append(lines, "--")
			}
			mark := '-'
			if line.Match {
				mark = ':'
			}
			lines = append(lines, fmt.Sprintf("%s%s%c%d%c%s", prefix, hit.Name, mark, line.Number, mark, line.Text))
		}
	}
	text, fitted := fit(lines, "No matches.")
	if found.More || fitted < len(lines) {
		text = addLine(text, "[There are more matches. Narrow the search, or set files_only.]")
	}
	if n := len(found.Unsearched); n > 0 {
		text = addLine(text, fmt.Sprintf("[%d not searched, being unreadable or over %d MiB: %s]",
			n, search.MaxFileSize>>20, prefix+strings.Join(found.Unsearched[:min(n, 5)], ", "+prefix)))
	}
	return text
}
