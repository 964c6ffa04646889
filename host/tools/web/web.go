// Package web fetches a page and turns it into text for a model.
package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

const (
	// MaxBytes is the largest body that is read, after decompression.
	MaxBytes     = 5 << 20
	maxURL       = 4096
	maxRedirects = 10
	// hopLimit bounds one request and its body. Waiting for a person's permission does not count.
	hopLimit = time.Minute
)

// Page is what a URL led to.
type Page struct {
	URL  *url.URL // after redirects
	Err  error    // the failure that the server reported, which Text may explain
	Text string
}

// Connect decides whether a URL may be fetched, and returns the transport to
// use for it. It is called for the first URL and again for each redirect.
type Connect func(context.Context, *url.URL) (http.RoundTripper, error)

// Parse accepts an absolute http or https URL. One with no scheme means https.
func Parse(text string) (*url.URL, error) {
	if scheme, _, found := strings.Cut(text, "://"); !found || strings.ContainsAny(scheme, "/?#") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	return u, check(u)
}

func check(u *url.URL) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return fmt.Errorf("%.200q is not an http or https URL", u.Redacted())
	case u.User != nil:
		return errors.New("a URL with a user name or password is not fetched")
	case len(u.String()) > maxURL:
		return fmt.Errorf("the URL is over %d bytes", maxURL)
	}
	return nil
}

// Fetch gets a page, following redirects. It sends no cookies and no credentials.
func Fetch(ctx context.Context, u *url.URL, connect Connect) (Page, error) {
	for range maxRedirects + 1 {
		transport, err := connect(ctx, u)
		if err != nil {
			return Page{}, err
		}
		page, next, err := get(ctx, u, transport)
		if err != nil {
			return Page{}, fmt.Errorf("%s: %w", u, err)
		}
		if next == nil {
			return page, nil
		}
		if err := check(next); err != nil {
			return Page{}, fmt.Errorf("%s redirects: %w", u, err)
		}
		u = next
	}
	return Page{}, fmt.Errorf("gave up after %d redirects, at %s", maxRedirects, u)
}

// get makes one request. It returns either the page or where it redirects to.
func get(ctx context.Context, u *url.URL, transport http.RoundTripper) (page Page, next *url.URL, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, hopLimit, fmt.Errorf("no whole answer within %s", hopLimit))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return page, nil, err
	}
	request.Header.Set("User-Agent", "taskhost")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.5")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return page, nil, err
	}
	defer response.Body.Close()
	if location := response.Header.Get("Location"); response.StatusCode/100 == 3 && location != "" {
		next, err = u.Parse(location)
		return page, next, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBytes+1))
	if err != nil {
		return page, nil, err
	}
	if len(body) > MaxBytes {
		return page, nil, fmt.Errorf("it is over %d MiB", MaxBytes>>20)
	}
	page.URL = u
	if response.StatusCode/100 != 2 {
		page.Err = fmt.Errorf("the server answered %.80s", response.Status)
	}
	page.Text, err = toText(u, response.Header.Get("Content-Type"), body)
	return page, nil, err
}

func toText(u *url.URL, contentType string, body []byte) (string, error) {
	if len(body) == 0 {
		return "", nil
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // An unreadable type counts as none.
	isHTML := mediaType == "text/html" || mediaType == "application/xhtml+xml"
	if !isHTML && parameters["charset"] == "" {
		if bytes.IndexByte(body, 0) >= 0 || mediaType == "application/pdf" {
			return "", fmt.Errorf("it is not text (%.80q); download it with a command", mediaType)
		}
		return string(body), nil
	}
	decoded, err := charset.NewReader(bytes.NewReader(body), contentType)
	if err != nil {
		return "", err
	}
	if isHTML {
		return toMarkdown(u, decoded)
	}
	text, err := io.ReadAll(decoded)
	return string(text), err
}

func toMarkdown(u *url.URL, source io.Reader) (string, error) {
	document, err := html.Parse(source)
	if err != nil {
		return "", err
	}
	resolveLinks(u, document)
	c := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin()))
	for _, clutter := range []string{"nav", "svg", "template"} {
		c.Register.TagType(clutter, converter.TagTypeRemove, converter.PriorityStandard)
	}
	text, err := c.ConvertNode(document)
	return string(text), err
}

// resolveLinks makes each link absolute, so that the model can fetch it. It drops inline images, which are only noise.
func resolveLinks(page *url.URL, document *html.Node) {
	for node := range document.Descendants() {
		for i, attribute := range node.Attr {
			if attribute.Key != "href" && attribute.Key != "src" {
				continue
			}
			node.Attr[i].Val = ""
			if link, err := page.Parse(strings.TrimSpace(attribute.Val)); err == nil && link.Scheme != "data" {
				node.Attr[i].Val = link.String()
			}
		}
	}
}
