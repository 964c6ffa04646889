package host_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/engine"
	"taskhost/host/wire"
)

// invite returns the code of a new link.
func (p person) invite(r wire.InviteRequest) string {
	must(call(p, wire.SetAddress, wire.AddressRequest{Address: "https://Desk.example:443/"}))
	front, code, _ := strings.Cut(must(call(p, wire.Invite, r)).Link, "/#pair=")
	p.w.equal("the link's origin", front, "https://desk.example")
	return code
}

func (w *world) deviceOptions(credential string) client.Options {
	opts := w.options()
	opts.Device = credential
	return opts
}

func (p person) pair(r wire.InviteRequest) (device person, credential string) {
	credential = must(call(p, wire.Pair, wire.PairRequest{Code: p.invite(r)})).Credential
	return p.w.joinWith(p.w.deviceOptions(credential)), credential
}

func failure[R any](_ R, err error) error { return err }

// hidingDevice makes the host miss a hello's credential, as one from before devices does.
type hidingDevice struct{ io.ReadWriteCloser }

func (s hidingDevice) Write(p []byte) (int, error) {
	return s.ReadWriteCloser.Write(bytes.ReplaceAll(p, []byte(`"device":`), []byte(`"unread":`)))
}

func TestPairing(t *testing.T) {
	scenario(t, "a link works once, and not after five minutes", func(w *world) {
		owner := w.join()
		w.refused(failure(call(owner, wire.Invite, wire.InviteRequest{})), wire.Invalid)
		used, replaced := owner.invite(wire.InviteRequest{Name: "a"}), owner.invite(wire.InviteRequest{Name: "b"})
		late := owner.invite(wire.InviteRequest{Name: "b"})
		w.pass(wire.InvitationLife - time.Second)
		credential := must(call(owner, wire.Pair, wire.PairRequest{Code: used})).Credential
		for _, code := range []string{used, replaced, credential, ""} {
			w.refused(failure(call(owner, wire.Pair, wire.PairRequest{Code: code})), wire.Unpaired)
		}
		w.refused(failure(client.Connect(w.t.Context(), w.deviceOptions(late))), wire.Unpaired)
		stored := string(must(os.ReadFile(filepath.Join(w.profile.Data, "devices.json"))))
		w.equal("a secret is stored", strings.Contains(stored, credential) || strings.Contains(stored, late), false)
		w.pass(time.Second)
		w.refused(failure(call(owner, wire.Pair, wire.PairRequest{Code: late})), wire.Unpaired)
		w.refused(failure(call(owner, wire.Invite, wire.InviteRequest{Name: "a"})), wire.Conflict)
		w.refused(failure(call(owner, wire.Invite, wire.InviteRequest{Name: "a\nb"})), wire.Invalid)
	})

	scenario(t, "a revocation ends that device's streams and no other's", func(w *world) {
		owner := w.join()
		lost, credential := owner.pair(wire.InviteRequest{})
		kept, _ := owner.pair(wire.InviteRequest{})
		task := owner.create("one").Task
		lost.follow(task)()
		w.refused(failure(call(owner, wire.RevokeDevices, wire.RevokeDevicesRequest{Names: []string{"phone-2", "typo"}})), wire.NotFound)
		must(call(owner, wire.RevokeDevices, wire.RevokeDevicesRequest{Names: []string{"phone"}}))
		w.pass(0)
		link, _ := lost.Link()
		w.equal("the link", link.State, client.Lost)
		w.refused(link.Err, wire.Unpaired)
		kept.send(task, "two")
		w.equal("the sender", owner.timeline(task).Last.Message.By.Client, "device:phone-2")
		w.stop()
		w.refused(failure(client.Connect(w.t.Context(), w.deviceOptions(credential))), wire.Unpaired)
		w.refused(failure(client.Stop(w.t.Context(), w.deviceOptions(credential))), wire.Forbidden)
	})

	scenario(t, "a host that ignores credentials is not joined", func(w *world) {
		opts := w.deviceOptions("anything")
		opts.Dial = func(ctx context.Context, start bool) (io.ReadWriteCloser, error) {
			stream, err := w.dial(ctx, start)
			return hidingDevice{stream}, err
		}
		w.refused(failure(client.Connect(w.t.Context(), opts)), wire.Incompatible)
	})

	scenario(t, "a device belongs to one account", func(w *world) {
		owner := w.join()
		_, credential := owner.pair(wire.InviteRequest{Full: true})
		must(call(owner, wire.SwitchAccount, wire.SwitchRequest{Account: "work", Create: true}))
		w.refused(failure(client.Connect(w.t.Context(), w.deviceOptions(credential))), wire.AccountChanged)
	})
}

func TestLimitedDevice(t *testing.T) {
	scenario(t, "it cannot get more than the task has", func(w *world) {
		owner := w.join()
		phone, credential := owner.pair(wire.InviteRequest{})
		task := owner.create("one").Task
		failed := must(owner.admit(wire.SendRequest{Type: event.MessageShell, Blocks: event.Text("fail")})).Task
		w.pass(0)
		elsewhere, text := w.t.TempDir(), event.Text("no")
		refusals := map[string]error{
			"!":                 failure(phone.admit(wire.SendRequest{Task: task, Type: event.MessageShell, Blocks: text})),
			"! in a new task":   failure(phone.admit(wire.SendRequest{Type: event.MessageShell, Blocks: text})),
			"a retry of !":      failure(client.Admit(w.t.Context(), phone.Client, wire.Retry, wire.RetryRequest{Task: failed})),
			"a queued mode":     failure(phone.admit(wire.SendRequest{Task: task, Blocks: text, Options: event.Options{Mode: event.ModeAsk}})),
			"a new folder":      failure(phone.admit(wire.SendRequest{New: wire.NewTask{Folder: elsewhere}, Blocks: text})),
			"further folders":   failure(phone.admit(wire.SendRequest{New: wire.NewTask{Folders: []string{elsewhere}}, Blocks: text})),
			"a session":         failure(phone.admit(wire.SendRequest{Session: "s", Blocks: text})),
			"a move":            failure(call(phone, wire.Change, wire.ChangeRequest{Task: task, Folder: elsewhere})),
			"a folder's files":  failure(call(phone, wire.FindFiles, wire.FindFilesRequest{Place: wire.Place{Folder: elsewhere}})),
			"a missing folder":  failure(call(phone, wire.InspectFolder, wire.FolderRequest{Folder: filepath.Join(elsewhere, "none")})),
			"a deletion":        failure(call(phone, wire.Delete, wire.TaskRequest{Task: task})),
			"held messages":     failure(call(phone, wire.ContinueQueue, wire.TaskRequest{Task: task})),
			"a grant":           failure(call(phone, wire.Allow, wire.AllowRequest{Project: elsewhere, Command: "true"})),
			"another device":    failure(call(phone, wire.Invite, wire.InviteRequest{Full: true})),
			"a stop":            failure(client.Stop(w.t.Context(), w.deviceOptions(credential))),
			"a stop while idle": failure(call(phone, wire.Stop, wire.StopRequest{IfIdle: true})),
		}
		for name, o := range map[string]event.Options{
			"mode": {Mode: event.ModeEdit}, "unattended": {Unattended: new(true)}, "check": {Check: new("true")},
			"computer": {Computer: new(true)}, "agent": {Engine: "other"}, "agent's mode": {Agent: map[string]string{"mode": "all"}},
		} {
			refusals["changing "+name] = failure(call(phone, wire.Change, wire.ChangeRequest{Task: task, Options: o}))
			refusals["sending "+name] = failure(phone.admit(wire.SendRequest{Task: task, Blocks: text, Options: o}))
			refusals["starting with "+name] = failure(phone.admit(wire.SendRequest{Blocks: text, Options: o}))
		}
		for what, err := range refusals {
			if wire.CodeOf(err) != wire.Forbidden {
				w.t.Errorf("%s: got %v, want a refusal", what, err)
			}
		}
		w.equal("what ran", w.ran(), "one fail")

		phone.create("two")
		must(call(phone, wire.Change, wire.ChangeRequest{Task: task, Options: event.Options{Mode: event.ModeReadOnly}}))
		w.refused(failure(call(phone, wire.Change, wire.ChangeRequest{Task: task, Options: event.Options{Mode: event.ModeAsk}})), wire.Forbidden)
		w.equal("the stop", cancel(phone, phone.send(task, "wait")), wire.CancelStopping)

		full, _ := owner.pair(wire.InviteRequest{Full: true})
		must(full.admit(wire.SendRequest{Task: task, Type: event.MessageShell, Blocks: event.Text("three"), Options: event.Options{Mode: event.ModeAuto}}))
		w.equal("what ran", w.ran(), "one fail two wait three")
		must(call(full, wire.Delete, wire.TaskRequest{Task: task}))
	})

	scenario(t, "it answers for this once only", func(w *world) {
		w.script["ask"] = func(ctx context.Context, task engine.Task, _ *engine.Turn) error {
			answer, err := task.Ask(ctx, &event.QuestionAsked{Text: "May I?", Choices: []event.Choice{
				{ID: "once", Type: event.AllowOnce}, {ID: "always", Type: event.AllowAlways}, {ID: "never", Type: event.RejectAlways},
			}})
			if err != nil {
				return err
			}
			return task.Emit(&event.TextDelta{Text: answer.Choice})
		}
		owner := w.join()
		phone, _ := owner.pair(wire.InviteRequest{})
		task := owner.create("ask").Task
		answer := func(choice string) error {
			r := wire.AnswerRequest{Task: task, Question: phone.timeline(task).Questions()[0].ID, Answer: event.Answer{Choice: choice}}
			return failure(client.Admit(w.t.Context(), phone.Client, wire.Answer, r))
		}
		w.refused(answer("always"), wire.Forbidden)
		w.refused(answer("never"), wire.Forbidden)
		w.equal("the answer's error", answer("once"), nil)
		phone.sees(task, ">ask once [completed]")
	})
}
