package event

import (
	"maps"
	"reflect"
	"slices"
)

func (*TaskCreated) Kind() Kind       { return "task.created" }
func (*TaskChanged) Kind() Kind       { return "task.changed" }
func (*TaskRewound) Kind() Kind       { return "task.rewound" }
func (*TaskCopied) Kind() Kind        { return "task.copied" }
func (*MessageAdmitted) Kind() Kind   { return "message.admitted" }
func (*MessageRetried) Kind() Kind    { return "message.retried" }
func (*MessageWithdrawn) Kind() Kind  { return "message.withdrawn" }
func (*MessageEdited) Kind() Kind     { return "message.edited" }
func (*ComparisonStarted) Kind() Kind { return "comparison.started" }
func (*MessageImported) Kind() Kind   { return "message.imported" }
func (*SteerDelivered) Kind() Kind    { return "steer.delivered" }
func (*QueueContinued) Kind() Kind    { return "queue.continued" }
func (*RunStarted) Kind() Kind        { return "run.started" }
func (*RunEnded) Kind() Kind          { return "run.ended" }
func (*Notice) Kind() Kind            { return "notice" }
func (*DelegateStarted) Kind() Kind   { return "delegate.started" }
func (*StepStarted) Kind() Kind       { return "step.started" }
func (*StepRetried) Kind() Kind       { return "step.retried" }
func (*StepEnded) Kind() Kind         { return "step.ended" }
func (*TextDelta) Kind() Kind         { return "text.delta" }
func (*ThoughtDelta) Kind() Kind      { return "thought.delta" }
func (*WindowMeasured) Kind() Kind    { return "window.measured" }
func (*ContextCompacted) Kind() Kind  { return "context.compacted" }
func (*ContextNoted) Kind() Kind      { return "context.noted" }
func (*ContextExcluded) Kind() Kind   { return "context.excluded" }
func (*PlanUpdated) Kind() Kind       { return "plan.updated" }
func (*CommandsUpdated) Kind() Kind   { return "commands.updated" }
func (*ToolCalled) Kind() Kind        { return "tool.called" }
func (*ToolStarted) Kind() Kind       { return "tool.started" }
func (*ToolUpdated) Kind() Kind       { return "tool.updated" }
func (*ToolDelta) Kind() Kind         { return "tool.delta" }
func (*ToolEnded) Kind() Kind         { return "tool.ended" }
func (*FileChanged) Kind() Kind       { return "file.changed" }
func (*FilesReverted) Kind() Kind     { return "files.reverted" }
func (*GitMoved) Kind() Kind          { return "git.moved" }
func (*FolderUncovered) Kind() Kind   { return "folder.uncovered" }
func (*QuestionAsked) Kind() Kind     { return "question.asked" }
func (*QuestionAnswered) Kind() Kind  { return "question.answered" }
func (*QuestionWithdrawn) Kind() Kind { return "question.withdrawn" }
func (*WorktreeUpdated) Kind() Kind   { return "worktree.updated" }
func (*WorktreeMeasured) Kind() Kind  { return "worktree.measured" }
func (*WorktreeLanded) Kind() Kind    { return "worktree.landed" }
func (*WorktreeDiscarded) Kind() Kind { return "worktree.discarded" }
func (*WorktreeRestored) Kind() Kind  { return "worktree.restored" }
func (*CheckEnded) Kind() Kind        { return "check.ended" }
func (*AgentConnected) Kind() Kind    { return "agent.connected" }
func (*AgentConfigured) Kind() Kind   { return "agent.configured" }
func (*AgentUpdated) Kind() Kind      { return "agent.updated" }
func (*TraceRecorded) Kind() Kind     { return "trace.recorded" }

// Every type is in one of these two lists. See [Kind.Durable] for the difference.
var (
	durableTypes = []Data{
		new(TaskChanged), new(TaskCopied), new(TaskRewound), new(ComparisonStarted),
		new(MessageAdmitted), new(MessageRetried), new(MessageWithdrawn), new(MessageEdited), new(SteerDelivered), new(QueueContinued),
		new(RunStarted), new(RunEnded),
		new(ContextExcluded),
		new(ToolStarted),
		new(FileChanged), new(FilesReverted),
		new(QuestionAnswered),
		new(WorktreeUpdated), new(WorktreeLanded), new(WorktreeDiscarded), new(WorktreeRestored),
	}
	otherTypes = []Data{
		new(TaskCreated),
		new(MessageImported),
		new(Notice), new(DelegateStarted), new(CheckEnded),
		new(StepStarted), new(StepRetried), new(StepEnded), new(TextDelta), new(ThoughtDelta),
		new(WindowMeasured), new(ContextCompacted), new(ContextNoted), new(PlanUpdated), new(CommandsUpdated),
		new(ToolCalled), new(ToolUpdated), new(ToolDelta), new(ToolEnded),
		new(GitMoved), new(FolderUncovered),
		new(QuestionAsked), new(QuestionWithdrawn),
		new(WorktreeMeasured),
		new(AgentConnected), new(AgentConfigured), new(AgentUpdated), new(TraceRecorded),
	}
)

type kindSpec struct {
	typ     reflect.Type // the struct that the data points to
	durable bool
}

var kinds = func() map[Kind]kindSpec {
	all := map[Kind]kindSpec{}
	for i, data := range slices.Concat(durableTypes, otherTypes) {
		all[data.Kind()] = kindSpec{reflect.TypeOf(data).Elem(), i < len(durableTypes)}
	}
	return all
}()

// Kinds lists the kinds that this build knows, sorted.
func Kinds() []Kind { return slices.Sorted(maps.Keys(kinds)) }

// Durable reports whether an event of this kind is fsynced before anyone
// hears of it: a person's decision, or the start or end of something that must
// not happen twice.
func (k Kind) Durable() bool { return kinds[k].durable }
