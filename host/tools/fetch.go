package tools

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/sandbox"
	"taskhost/host/tools/web"
)

var pageBounds = Bounds{Head: 40 << 10}

type fetchArgs struct {
	URL string `json:"url"`
}

func (b *Box) fetch(args fetchArgs) (Action, error) {
	if args.URL == "" {
		return Action{}, required("url")
	}
	first, err := web.Parse(args.URL)
	if err != nil {
		return Action{}, err
	}
	env := b.currentCaller().ToolEnv()
	firstHost, _, err := sandbox.TransportTo(env, first)
	if err != nil {
		return Action{}, err
	}
	run := func(ctx context.Context, call string) (Result, error) {
		allowed := map[string]bool{firstHost: true}
		page, err := web.Fetch(ctx, first, func(ctx context.Context, u *url.URL) (http.RoundTripper, error) {
			host, transport, err := sandbox.TransportTo(env, u)
			if err == nil && !allowed[host] {
				_, err = b.Permit(ctx, call, permission.Need{Host: host})
				allowed[host] = true
			}
			return transport, err
		})
		if err != nil {
			return Result{}, err
		}
		return b.showPage(first, page)
	}
	detail := event.ToolDetail{Title: "Fetch " + first.String(), Category: "fetch"}
	return Action{ToolDetail: detail, Need: permission.Need{Host: firstHost}, Run: run}, nil
}

func (b *Box) showPage(asked *url.URL, page web.Page) (Result, error) {
	out := NewOutput(b.Mask(), pageBounds, nil)
	out.KeepWhole(b.wholeOutput)
	if *page.URL != *asked {
		io.WriteString(out, "[Redirected to "+page.URL.String()+"]\n")
	}
	io.WriteString(out, page.Text)
	out.Close()
	return Result{Output: out.Drain()}, page.Err
}
