package agent_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	imagepng "image/png"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted"
	"taskhost/host/config"
)

// refuse makes the model answer with an error for as long as wrong finds fault with the request.
func (d *desk) refuse(wrong func(*scripted.Request) string) {
	d.model.Respond(func(r *scripted.Request) scripted.Reply {
		if problem := wrong(r); problem != "" {
			return scripted.Reply{scripted.Fail(400, problem)}
		}
		return scripted.Say("ok")
	})
}

func asMistral(r *scripted.Request) string {
	for i, m := range r.Messages {
		if m.Role == "user" && i > 0 && r.Messages[i-1].Role == "tool" {
			return "Unexpected role 'user' after role 'tool'"
		}
		if m.Role == "tool" && !regexp.MustCompile(`^[a-zA-Z0-9]{9}$`).MatchString(m.Call) {
			return "Tool call id was " + m.Call + " but must be a-z, A-Z, 0-9, with a length of 9."
		}
	}
	return ""
}

func asDeepSeek(r *scripted.Request) string {
	if slices.ContainsFunc(r.Messages, func(m scripted.Message) bool { return m.Role == "assistant" && m.Thought == "" }) {
		return "The `reasoning_content` in the thinking mode must be passed back to the API."
	}
	return ""
}

func when(path, value, problem string) func(*scripted.Request) string {
	return func(r *scripted.Request) string {
		if strings.Contains(r.Get(path).Raw, value) {
			return problem
		}
		return ""
	}
}

func TestAnotherModelTakesOverWhateverTheLastOneLeft(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, model string
		wrong       func(*scripted.Request) string
		refusals    int
		notice      string
	}{
		{"Mistral by name", "Devstral-Small-2", asMistral, 0, ""},
		{"Mistral by its refusals", "alias", asMistral, 2, ""},
		{"DeepSeek", "alias", asDeepSeek, 1, ""},
		{"text only", "alias", when("messages", "image_url", "unknown variant `image_url`, expected `text`"), 1, "does not read images"},
		{"always reasons", "alias", when("reasoning_effort", "none", "'reasoning_effort' does not support 'none' with this model"), 1, "set to low"},
		{"always reasons, by name", "gpt-oss-20b", when("reasoning_effort", "none", "bad"), 0, ""},
		{"never reasons", "alias", when("reasoning_effort", `"`, "Unrecognized request argument supplied: reasoning_effort"), 2, "left to the provider"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := chat(t, "[limits]\nsteps = 1", scripted.Reply{scripted.Thought("hm"), read("a.png")})
			d.Write("a.png", png)
			d.say("look")
			d.refuse(c.wrong)
			d.must("--model", "test/"+c.model, "--reasoning", "off", "after a tool's result")
			d.must("once more")
			d.requests(3 + c.refusals)
			d.has(d.notices(), c.notice)
			d.replays()
		})
	}
}

func TestReasoningThatIsNotTakenBackIsLeftOut(t *testing.T) {
	t.Parallel()
	d := newDesk(t, config.Messages, scripted.Options{}, "", scripted.Reply{scripted.Thought("hm"), read(".")})
	d.refuse(when("messages", "signature", "messages.1.content.0: Invalid `signature` in `thinking` block"))
	d.must("go")
	d.requests(3)
}

func TestARejectedImageIsLeftOutAndRepairedAsTheNoticeSays(t *testing.T) {
	d := chat(t, "", scripted.Reply{read("a.png")})
	d.refuse(when("messages", "base64", "Could not process image"))
	d.Write("a.png", png)
	d.must("look")
	_, advice, found := strings.Cut(d.notices(), "\n  taskhost ")
	if !found {
		t.Fatal("the notice names no command")
	}
	d.Must(strings.Fields(advice)...)
	d.must("again")
	d.requests(4)
	d.Must(append(strings.Fields(advice), "--undo")...)
	d.must("with the image put back")
	d.requests(6)
	d.replays()
}

func TestATallImageIsScaled(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		d := newDesk(t, format, scripted.Options{}, "", scripted.Reply{read("tall.png")})
		var file bytes.Buffer
		if err := imagepng.Encode(&file, image.NewGray(image.Rect(0, 0, 300, 9000))); err != nil {
			t.Fatal(err)
		}
		d.Write("tall.png", file.String())
		d.must("look")
		encoded := regexp.MustCompile(`iVBOR[^"]*`).FindString(d.last().Body)
		if size, err := imagepng.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))); size.Width != 66 || size.Height != 2000 {
			t.Errorf("the model got %d×%d, %v", size.Width, size.Height, err)
		}
		d.has(d.last().Body, "300×9000", "66×2000")
		d.replays()
	})
}

// gateway stands before a model server and answers some paths itself.
func gateway(t *testing.T, server *scripted.Server, own map[string]http.HandlerFunc) string {
	target, _ := url.Parse(server.URL)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(target))
	for path, handler := range own {
		mux.Handle(path, handler)
	}
	front := httptest.NewServer(mux)
	t.Cleanup(front.Close)
	return front.URL
}

func TestTheFormatAtAnotherURLSuitsTheModel(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		model        string
		hasResponses bool
		want         string
	}{
		{"gpt-5.6", true, "responses"},
		{"my-azure-deployment", true, "chat responses"},
		{"gpt-5.6", false, "chat chat"},
		{"my-azure-deployment", false, "chat chat"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			d := chat(t, "")
			d.refuse(func(r *scripted.Request) string {
				if r.Format == config.Chat && r.Get("reasoning_effort").Str != "none" {
					return "Function tools with reasoning_effort are not supported in /v1/chat/completions. " +
						"To use function tools, use /v1/responses or set reasoning_effort to 'none'."
				}
				return ""
			})
			address := d.model.URL
			if !c.hasResponses {
				address = gateway(t, d.model, map[string]http.HandlerFunc{"/v1/responses": http.NotFound})
			}
			d.Env = append(d.Env, "OPENAI_BASE_URL="+address+"/v1")
			d.must("--model", "openai/"+c.model, "go")
			var formats []string
			for _, r := range d.model.Requests() {
				formats = append(formats, string(r.Format))
			}
			if got := strings.Join(formats, " "); !strings.HasSuffix(got, c.want) || c.hasResponses && got != c.want {
				t.Errorf("the requests went as %s", got)
			}
			d.must("again")
			d.requests(len(formats) + 1)
		})
	}
}

func TestATokenAndHeadersReachAGatewayForClaude(t *testing.T) {
	d := chat(t, "[providers.anthropic]\nheaders = { X-Team = \"blue\" }", scripted.Reply{scripted.Bash("echo token=$ANTHROPIC_AUTH_TOKEN.")})
	d.Env = append(d.Env, "ANTHROPIC_BASE_URL="+d.model.URL, "ANTHROPIC_AUTH_TOKEN="+scripted.Key)
	d.must("--model", "anthropic/claude-sonnet-5-5", "go")
	r := d.last()
	if r.Header.Get("Authorization") != "Bearer "+scripted.Key || r.Header.Get("X-Api-Key") != "" || r.Header.Get("X-Team") != "blue" {
		t.Errorf("the headers are %v", r.Header)
	}
	d.has(r.Get("thinking").Raw, "adaptive", "summarized")
	d.has(r.Last().Text, "token=.")
	if size := logged[*event.WindowMeasured](d)[0].Size; size != 1_000_000 {
		t.Errorf("the window is %d", size)
	}
}

func TestALocalServerIsAskedHowItIsSetUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		owner, notice string
		window        int64
		tools         bool
	}{
		{"library", "only 4096 tokens", 4096, true},
		{"llamacpp", "cannot call tools", 0, false},
	} {
		t.Run(c.owner, func(t *testing.T) {
			d := chat(t, "")
			var restarted atomic.Bool
			says := func(text string) http.HandlerFunc {
				better := strings.NewReplacer("4096", "64000", "false", "true").Replace(text)
				return func(w http.ResponseWriter, _ *http.Request) {
					fmt.Fprint(w, map[bool]string{false: text, true: better}[restarted.Load()])
				}
			}
			d.Env = append(d.Env, "OPENAI_BASE_URL="+gateway(t, d.model, map[string]http.HandlerFunc{
				"/v1/models":    says(`{"data":[{"id":"m:latest","owned_by":"` + c.owner + `"}]}`),
				"/api/generate": says("{}"),
				"/api/ps":       says(`{"models":[{"name":"other","context_length":9},{"name":"m:latest","context_length":4096}]}`),
				"/props":        says(`{"chat_template_caps":{"supports_tools":false,"supports_tool_calls":false}}`),
			})+"/v1")
			d.must("--model", "openai/", "one")
			d.must("two")
			if size := logged[*event.WindowMeasured](d)[0].Size; size != c.window || strings.Count(d.notices(), c.notice) != 1 || c.tools != (len(d.last().Tools) > 0) {
				t.Errorf("the window is %d, the tools are %q, and the notices are %q", size, d.last().Tools, d.notices())
			}
			restarted.Store(true)
			d.must("three")
			if size := logged[*event.WindowMeasured](d)[2].Size; size == 4096 || len(d.last().Tools) == 0 {
				t.Errorf("after the server was restarted, the window is %d and the tools are %q", size, d.last().Tools)
			}
		})
	}
}
