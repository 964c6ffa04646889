package cli_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
)

// TestScripts runs testdata/*.txtar on the real binary, each with a profile and
// a scripted model of its own. Besides testscript's commands they can use:
//
//	exits CODE ARG...      run taskhost, which must exit with this code
//	await REGEXP ARG...    run taskhost until its output matches
//	save NAME REGEXP       set a variable to the first group in the last output
//	reply STEP...          queue a reply: text=T, gate=G, fail=MESSAGE or TOOL=ARGUMENTS
//	reach G, open G        wait until a reply is at a gate; let it pass
//	asked N REGEXP         the model has had N requests, the last of which matches
//	crash                  kill the host
func TestScripts(t *testing.T) {
	rig.Binary(t)
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: setUp, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"exits": step(exits), "await": step(await), "save": step(save), "reply": step(reply), "asked": step(asked),
		"reach": step(func(w *world, args []string) { w.model.AwaitGate(w.t, args[0]) }),
		"open":  step(func(w *world, args []string) { w.model.Open(args[0]) }),
		"crash": step(func(w *world, _ []string) { w.profile.KillHost() }),
	}})
}

type world struct {
	*testscript.TestScript
	t       testing.TB
	model   *scripted.Server
	profile *rig.Profile
}

type worldKey struct{}

func setUp(env *testscript.Env) error {
	w := &world{t: env.T().(testing.TB)}
	w.model = scripted.Options{Key: scripted.Key}.Start(w.t)
	w.profile = rig.New(w.t, w.model.Env()...)
	env.Vars = append(env.Vars, w.profile.Env...)
	env.Setenv("MODEL_URL", w.model.URL)
	env.Setenv("MODEL_KEY", scripted.Key)
	env.Values[worldKey{}] = w
	return nil
}

func step(do func(*world, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		w := ts.Value(worldKey{}).(*world)
		w.TestScript = ts
		do(w, args)
	}
}

func exits(w *world, args []string) {
	code := 0
	err := w.Exec("taskhost", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	w.Check(err)
	if strconv.Itoa(code) != args[0] {
		w.Fatalf("the exit code is %d", code)
	}
}

func await(w *world, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	rig.Eventually(w.t, args[0], func() bool {
		return w.Exec("taskhost", args[1:]...) == nil && pattern.MatchString(w.ReadFile("stdout"))
	})
}

func save(w *world, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(w.ReadFile("stdout") + w.ReadFile("stderr"))
	if match == nil {
		w.Fatalf("no match for %s", args[1])
	}
	w.Setenv(args[0], match[1])
}

func reply(w *world, args []string) {
	var steps scripted.Reply
	for _, arg := range args {
		switch kind, value, _ := strings.Cut(arg, "="); kind {
		case "text":
			steps = append(steps, scripted.Text(value))
		case "gate":
			steps = append(steps, scripted.Gate(value))
		case "fail":
			steps = append(steps, scripted.Fail(400, value))
		case "bash":
			steps = append(steps, scripted.Bash(value))
		default:
			steps = append(steps, scripted.Call(kind, json.RawMessage(value)))
		}
	}
	w.model.Add(steps)
}

func asked(w *world, args []string) {
	requests := w.model.Requests()
	if strconv.Itoa(len(requests)) != args[0] {
		w.Fatalf("the model has had %d requests", len(requests))
	}
	if len(args) > 1 {
		messages, err := json.Marshal(requests[len(requests)-1].Messages)
		w.Check(err)
		if !regexp.MustCompile(args[1]).Match(messages) {
			w.Fatalf("no match in %s", messages)
		}
	}
}
