// Generated from the Go types by `go generate ./cli/desktop`. Do not edit.

interface Requests {
  "task.send": [desktop.SendRequest, wire.Admission];
  "call/receipt.lookup": [wire.LookupRequest, wire.LookupResult];
  "call/task.retry": [wire.RetryRequest, wire.Admission];
  "call/task.answer": [wire.AnswerRequest, wire.Admission];
  "call/task.cancel": [wire.CancelRequest, wire.CancelResult];
  "call/queue.continue": [wire.TaskRequest, wire.None];
  "call/queue.edit": [wire.EditRequest, wire.None];
  "comparison.start": [desktop.CompareRequest, wire.Admission];
  "call/comparison.get": [wire.TaskRequest, wire.Comparison];
  "call/comparison.keep": [wire.LandRequest, wire.Admission];
  "call/task.list": [wire.ListRequest, wire.ListResult];
  "call/history.search": [wire.SearchRequest, wire.SearchResult];
  "call/task.settings": [wire.SettingsRequest, wire.SettingsResult];
  "call/task.commands": [wire.CommandsRequest, wire.CommandsResult];
  "call/folder.find_files": [wire.FindFilesRequest, wire.FindFilesResult];
  "call/task.change": [wire.ChangeRequest, projections.State];
  "call/task.exclude": [wire.ExcludeRequest, wire.None];
  "call/task.fork": [wire.ForkRequest, wire.Admission];
  "call/task.revert": [wire.RevertRequest, wire.RevertResult];
  "call/task.preview_rewind": [wire.RewindTarget, wire.RewindPreview];
  "call/task.rewind": [wire.RewindRequest, wire.Admission];
  "call/task.delete_many": [wire.DeleteRequest, wire.DeleteResult];
  "call/task.preview_landing": [wire.PreviewRequest, wire.Landing];
  "call/task.land": [wire.LandRequest, wire.Admission];
  "call/task.discard": [wire.DiscardRequest, wire.Admission];
  "call/task.restore": [wire.RestoreRequest, wire.Admission];
  "call/host.status": [wire.None, wire.HostStatus];
  "call/account.list": [wire.None, wire.AccountList];
  "call/account.login": [wire.LoginRequest, wire.LoginResult];
  "call/agent.list": [wire.None, wire.AgentList];
  "call/agent.prepare": [wire.PrepareRequest, wire.Preparation];
  "call/agent.sessions": [wire.SessionsRequest, wire.SessionPage];
  "call/agent.authenticate": [wire.AuthenticateRequest, wire.None];
  "call/agent.close": [wire.HandleRequest, wire.None];
  "call/task.trace": [wire.TraceRequest, wire.TraceResult];
  "call/task.request": [wire.StepRequest, wire.ModelRequest];
  "rows": [wire.RowsRequest, desktop.TaskFrame];
  "moment": [wire.SnapshotRequest, desktop.MomentView];
  "request": [wire.StepRequest, desktop.RequestView];
  "changes": [wire.DiffRequest, desktop.ChangesView];
  "blame": [desktop.BlameRequest, desktop.BlameView];
  "review/change": [desktop.ReviewChange, desktop.Review];
  "review/send": [desktop.ReviewSend, wire.Admission];
  "folder": [desktop.FolderRequest, desktop.FolderView];
  "draft/keep": [desktop.DraftRequest, desktop.DraftReply];
  "draft/kept": [desktop.DraftRequest, desktop.DraftReply];
  "reopen": [wire.None, wire.None];
  "replace": [wire.None, wire.None];
  "quit": [desktop.QuitRequest, wire.None];
}

declare namespace client {
  type LinkState =
    | "connected"
    | "reconnecting"
    | "lost";
}

declare namespace desktop {
  interface BlameRequest {
    task: string;
    path: string;
  }
  interface BlameView {
    origins: wire.Origin[];
    stretches: desktop.Stretch[];
    more?: number;
  }
  interface ChangedFile {
    paths: string[];
    labels?: string[];
    doubt?: string;
    version: string;
    path: string;
    added: number;
    removed: number;
    html: string;
  }
  interface ChangesView {
    files: desktop.ChangedFile[];
    runs?: wire.ChangedRun[];
    revision?: number;
    unrecorded?: wire.Step[];
    left?: wire.LeftFile[];
    notes?: string[];
  }
  interface Comment {
    id: string;
    file: string;
    first: number;
    last: number;
    removed?: boolean;
    quote: string[];
    text: string;
  }
  interface CompareRequest {
    typed: string;
    receipt: string;
    new?: wire.NewTask;
    blocks: event.Block[];
    mentions?: string[];
    options?: event.Options;
    lanes: event.Options[];
  }
  interface Draft {
    sends: any;
    unsettled: boolean;
    next?: desktop.Writing;
    version?: desktop.DraftVersion;
    text: string;
    blocks: event.Block[];
  }
  interface DraftReply {
    stored?: desktop.Draft;
  }
  interface DraftRequest {
    key: string;
    account: string;
    draft: desktop.Draft | null;
    base: desktop.DraftVersion;
    version: desktop.DraftVersion;
    same_start?: number;
    same_end?: number;
  }
  interface DraftVersion {
    writer: string;
    count: number;
  }
  interface ExclusionView {
    note: string;
    row: number;
    block?: number;
  }
  interface FarFrame {
    machine: string;
    link?: desktop.LinkView;
    list?: desktop.HomeFrame;
  }
  interface FolderRequest {
    path: string;
    complete: boolean;
  }
  interface FolderView {
    path: string;
    folders: string[];
    repository: boolean;
    problem?: string;
    uncommitted?: boolean;
  }
  interface Greeting {
    code?: string;
    start?: boolean;
  }
  interface HomeFrame {
    place?: desktop.Place;
    link?: desktop.LinkView;
    drafts?: boolean;
    account?: string;
    reset?: boolean;
    tasks?: projections.Summary[];
    removed?: string[];
    next?: string;
    far?: desktop.FarFrame;
    live?: boolean;
    end?: wire.Notice;
  }
  interface LinkView {
    state: client.LinkState;
    message?: string;
    storage?: string;
  }
  interface MessageView {
    typed: string;
    id: string;
    type: event.MessageType;
    blocks: event.Block[];
    options?: event.Options;
    transport?: string;
    by?: event.Actor;
    retry?: boolean;
    held?: boolean;
  }
  interface MomentView {
    receipt: string;
    time: string;
    kind: event.Kind;
    data: string;
    reset?: boolean;
    cursor?: string;
    state?: desktop.StateView;
    rows?: desktop.RowView[];
    older?: number;
    live?: boolean;
    end?: wire.Notice;
  }
  interface OutlineFrame {
    reset?: boolean;
    head: number;
    spans?: projections.Interval[];
    live?: boolean;
    end?: wire.Notice;
  }
  interface Place {
    folder: string;
    home: string;
    machines: string[];
    rescue_key: string;
  }
  interface QuestionView {
    tool?: desktop.ToolView;
    id: string;
    answer?: event.QuestionAnswered;
    text: string;
    call?: string;
    choices?: event.Choice[];
    schema?: any;
  }
  interface QueuedView {
    text: string;
    typed: string;
    id: string;
    type: event.MessageType;
    blocks: event.Block[];
    options?: event.Options;
    transport?: string;
    by?: event.Actor;
    retry?: boolean;
    held?: boolean;
  }
  interface QuitRequest {
    stop: boolean;
  }
  interface RequestPart {
    label: string;
    text: string;
    bytes: number;
    new?: boolean;
  }
  interface RequestView {
    bytes: number;
    parts: desktop.RequestPart[];
    differs: boolean;
  }
  interface Review {
    comments: desktop.Comment[];
    seen: Record<string, string>;
    sending?: string;
  }
  interface ReviewChange {
    task: string;
    remove?: string;
    add?: desktop.Comment;
    seen?: Record<string, string>;
  }
  interface ReviewSend {
    task: string;
    receipt: string;
  }
  interface RowView {
    body?: markup.Patch;
    tool?: desktop.ToolView;
    message?: desktop.MessageView;
    id: number;
    type: projections.RowType;
    run?: string;
    time?: string;
    open?: boolean;
    text?: string;
    plain?: boolean;
    warning?: boolean;
    question?: projections.Question;
    delegate?: event.DelegateStarted;
    end?: projections.End;
  }
  interface SendRequest {
    typed: string;
    receipt: string;
    task?: string;
    new?: wire.NewTask;
    type?: event.MessageType;
    blocks: event.Block[];
    options?: event.Options;
    mentions?: string[];
    session?: string;
    if_running?: boolean;
    transport?: string;
  }
  interface StateView {
    questions?: desktop.QuestionView[];
    excluded?: desktop.ExclusionView[];
    step?: string;
    queue?: desktop.QueuedView[];
    task: string;
    cursor: string;
    title?: string;
    named?: boolean;
    folder: string;
    real?: string;
    folders?: string[];
    worktree?: event.Worktree;
    parent?: string;
    origin?: string;
    created: string;
    updated: string;
    options?: event.Options;
    messages?: number;
    work?: event.Work;
    former?: projections.FormerWorktree;
    check?: event.CheckResult;
    run?: projections.Run;
    last?: projections.Run;
    open?: projections.Row[];
    steps?: number;
    usage?: event.Usage;
    window?: event.WindowMeasured;
    plan?: event.PlanEntry[];
    commands?: event.Command[];
    rewound?: event.Span[];
    agent?: event.AgentConnected;
    settings?: event.Setting[];
    other_engines?: Record<string, projections.EngineState>;
    compaction?: projections.Compaction;
    lingering?: projections.Lingering[];
    comparison?: event.ComparisonStarted;
    alive?: string;
  }
  interface Stretch {
    origin: number;
    html: string;
  }
  interface TaskFrame {
    reset?: boolean;
    cursor?: string;
    state?: desktop.StateView;
    rows?: desktop.RowView[];
    older?: number;
    live?: boolean;
    end?: wire.Notice;
  }
  interface ToolView {
    by_host?: boolean;
    call: string;
    category?: string;
    status: event.ToolStatus;
    arguments?: projections.Argument[];
    files?: markup.File[];
    images?: event.Block[];
    title: string;
    command?: boolean;
    sandboxed?: boolean;
    trouble?: string;
    explanation?: string;
    took?: number;
    shows?: projections.Detail;
    redundant?: boolean;
  }
  interface Writing {
    text: string;
    blocks: event.Block[];
  }
}

declare namespace event {
  interface Actor {
    client: string;
    pid?: number;
  }
  interface AgentConnected {
    engine: string;
    session: string;
    profile?: string;
    name?: string;
    version?: string;
    steering?: boolean;
  }
  interface Block {
    type: event.BlockType;
    text?: string;
    uri?: string;
    name?: string;
    mime?: string;
    payload?: event.Payload;
    mentioned?: boolean;
  }
  type BlockType =
    | "text"
    | "image"
    | "link"
    | "resource";
  interface ChangedFiles {
    names: string[];
    count: number;
  }
  type CheckResult =
    | "passed"
    | "failed";
  interface Choice {
    id: string;
    label: string;
    type: event.ChoiceType;
  }
  type ChoiceType =
    | "allow_once"
    | "allow_always"
    | "reject_once"
    | "reject_always";
  interface Command {
    name: string;
    description?: string;
    hint?: string;
  }
  interface ComparisonStarted {
    comparison: string;
    lanes: string[];
  }
  interface DelegateStarted {
    task: string;
    engine: string;
  }
  interface Diff {
    path: string;
    old?: string;
    new: string;
  }
  type Kind =
    | string;
  interface LandOptions {
    commit?: boolean;
    branch?: string;
    message?: string;
  }
  interface Location {
    path: string;
    line?: number;
  }
  type MessageType =
    | "prompt"
    | "steer"
    | "shell"
    | "compact";
  type Mode =
    | "read-only"
    | "ask"
    | "edit"
    | "auto";
  interface Options {
    engine?: string;
    model?: string;
    mode?: event.Mode;
    reasoning?: string;
    unattended?: boolean;
    computer?: boolean;
    agent?: Record<string, string>;
    instructions?: string;
    timeout_ms?: number;
    check?: string;
    check_retries?: number;
  }
  type Outcome =
    | "completed"
    | "cancelled"
    | "failed"
    | "interrupted";
  interface Part {
    row: number;
    block?: number;
  }
  interface Payload {
    hash: string;
    size: number;
    data?: string;
  }
  interface PlanEntry {
    text: string;
    status: string;
    priority?: string;
  }
  interface QuestionAnswered {
    question: string;
    by: event.Actor;
    choice?: string;
    values?: any;
    declined?: boolean;
    reason?: string;
  }
  type Reason =
    | "max_tokens"
    | "max_steps"
    | "no_progress"
    | "timeout"
    | "refusal"
    | "auth_required"
    | "host_stopped"
    | "storage"
    | "check_failed";
  interface RunEnded {
    run: string;
    outcome: event.Outcome;
    reason?: event.Reason;
    error?: string;
    hold?: boolean;
    by?: event.Actor;
  }
  interface SavedWork {
    files: string;
    before?: string;
    after?: string;
    commit?: string;
  }
  interface Setting {
    id: string;
    name: string;
    category?: string;
    current: string;
    values: event.SettingValue[];
  }
  interface SettingValue {
    value: string;
    name: string;
    description?: string;
  }
  interface Span {
    first: number;
    last: number;
  }
  type ToolStatus =
    | "pending"
    | "running"
    | "completed"
    | "failed"
    | "denied"
    | "cancelled"
    | "never_started"
    | "outcome_unknown";
  interface Usage {
    input?: number;
    output?: number;
    cache_read?: number;
    cache_write?: number;
    cost?: number;
  }
  interface WindowMeasured {
    used: number;
    size?: number;
    cost?: number;
    currency?: string;
  }
  interface Work {
    files: number;
    added: number;
    removed: number;
  }
  interface Worktree {
    repository: string;
    path: string;
    branch: string;
    base: string;
    start?: string;
    pending?: boolean;
    with_changes?: boolean;
  }
}

declare namespace markup {
  interface File {
    path: string;
    added: number;
    removed: number;
    html: string;
  }
  interface Patch {
    reset?: boolean;
    keep?: number;
    html: string;
    done?: number;
  }
}

declare namespace projections {
  type Activity =
    | "idle"
    | "running"
    | "waiting";
  interface Argument {
    name: string;
    value: string;
  }
  interface Compaction {
    row: number;
    through: number;
  }
  type Detail =
    | "diffs"
    | "output";
  interface End {
    started: string;
    usage?: event.Usage;
    last_alive?: string;
    run: string;
    outcome: event.Outcome;
    reason?: event.Reason;
    error?: string;
    hold?: boolean;
    by?: event.Actor;
  }
  interface EngineState {
    options?: event.Options;
    agent?: event.AgentConnected;
    settings?: event.Setting[];
    commands?: event.Command[];
    window?: event.WindowMeasured;
  }
  interface FormerWorktree {
    worktree: event.Worktree;
    folder: string;
    work: event.Work;
    saved: event.SavedWork;
    landed?: event.LandOptions;
  }
  interface Interval {
    type: projections.IntervalType;
    label: string;
    run: string;
    step?: number;
    start: number;
    end?: number;
    began: string;
    ended?: string;
    status?: string;
  }
  type IntervalType =
    | "run"
    | "step"
    | "tool";
  interface Lane {
    number: number;
    heading: string;
    took?: number;
    usage?: event.Usage;
    verdict?: projections.Verdict;
    task: string;
    title: string;
    state: projections.Activity;
    folder: string;
    project: string;
    parent?: string;
    origin?: string;
    created: string;
    updated: string;
    engine?: string;
    model?: string;
    messages: number;
    queued?: number;
    held?: number;
    outcome?: event.Outcome;
    worktree?: string;
    work?: event.Work;
    check?: event.CheckResult;
    asking?: string;
    comparison?: string;
    session?: string;
    damage?: string;
  }
  interface Lingering {
    engine?: string;
    row: number;
    block?: number;
  }
  interface Message {
    id: string;
    type: event.MessageType;
    blocks: event.Block[];
    options?: event.Options;
    transport?: string;
    by?: event.Actor;
    retry?: boolean;
    held?: boolean;
  }
  interface Question {
    id: string;
    answer?: event.QuestionAnswered;
    text: string;
    call?: string;
    choices?: event.Choice[];
    schema?: any;
  }
  interface Row {
    id: number;
    type: projections.RowType;
    run?: string;
    time?: string;
    open?: boolean;
    text?: string;
    plain?: boolean;
    warning?: boolean;
    message?: projections.Message;
    tool?: projections.Tool;
    question?: projections.Question;
    delegate?: event.DelegateStarted;
    end?: projections.End;
  }
  type RowType =
    | "message"
    | "text"
    | "thought"
    | "tool"
    | "question"
    | "notice"
    | "summary"
    | "delegate"
    | "end";
  interface Run {
    message: projections.Message;
    start: string;
    started: string;
    options: event.Options;
    profile?: string;
    usage?: event.Usage;
    end?: event.RunEnded;
    ended?: string;
    unfinished?: projections.UnfinishedCall[];
    retry_at?: string;
  }
  interface Span {
    text: string;
    match?: boolean;
  }
  interface State {
    task: string;
    cursor: string;
    title?: string;
    named?: boolean;
    folder: string;
    real?: string;
    folders?: string[];
    worktree?: event.Worktree;
    parent?: string;
    origin?: string;
    created: string;
    updated: string;
    options?: event.Options;
    messages?: number;
    work?: event.Work;
    former?: projections.FormerWorktree;
    check?: event.CheckResult;
    queue?: projections.Message[];
    run?: projections.Run;
    last?: projections.Run;
    open?: projections.Row[];
    steps?: number;
    usage?: event.Usage;
    window?: event.WindowMeasured;
    plan?: event.PlanEntry[];
    commands?: event.Command[];
    rewound?: event.Span[];
    excluded?: event.Part[];
    agent?: event.AgentConnected;
    settings?: event.Setting[];
    other_engines?: Record<string, projections.EngineState>;
    compaction?: projections.Compaction;
    lingering?: projections.Lingering[];
    comparison?: event.ComparisonStarted;
    alive?: string;
  }
  interface Summary {
    task: string;
    title: string;
    state: projections.Activity;
    folder: string;
    project: string;
    parent?: string;
    origin?: string;
    created: string;
    updated: string;
    engine?: string;
    model?: string;
    messages: number;
    queued?: number;
    held?: number;
    outcome?: event.Outcome;
    worktree?: string;
    work?: event.Work;
    check?: event.CheckResult;
    asking?: string;
    comparison?: string;
    session?: string;
    damage?: string;
  }
  interface Tool {
    call: string;
    name: string;
    by_host?: boolean;
    status: event.ToolStatus;
    sandboxed?: boolean;
    images?: event.Block[];
    changed?: event.ChangedFiles;
    started?: string;
    ended?: string;
    title?: string;
    category?: string;
    locations?: event.Location[];
    diffs?: event.Diff[];
    input?: string;
  }
  interface UnfinishedCall {
    row: number;
    title: string;
    trouble: string;
  }
  type Verdict =
    | "kept"
    | "discarded";
}

declare namespace wire {
  interface Account {
    name: string;
    active: boolean;
    providers: string[];
  }
  interface AccountList {
    accounts: wire.Account[];
    providers: string[];
    connections?: wire.Connection[];
  }
  interface Admission {
    task: string;
    revision: number;
    receipt: string;
  }
  interface AgentInfo {
    name: string;
    command: string[];
    transport?: string;
    configured: boolean;
    problem?: string;
  }
  interface AgentList {
    agents: wire.AgentInfo[];
  }
  interface AgentSession {
    id: string;
    folder: string;
    title?: string;
    updated?: string;
    meta?: any;
    task?: string;
  }
  interface AnswerRequest {
    receipt: string;
    task: string;
    question: string;
    choice?: string;
    values?: any;
    declined?: boolean;
    reason?: string;
  }
  interface AuthMethod {
    id: string;
    name: string;
    description?: string;
    type: string;
    command?: string[];
    env?: Record<string, string>;
  }
  interface AuthenticateRequest {
    handle: string;
    method: string;
  }
  type CancelEffect =
    | "stopping"
    | "withdrawn"
    | "nothing";
  interface CancelRequest {
    task: string;
    message: string;
    if_queued?: boolean;
  }
  interface CancelResult {
    effect: wire.CancelEffect;
  }
  interface ChangeRequest {
    task: string;
    title?: string;
    folder?: string;
    folders?: string[];
    options?: event.Options;
  }
  interface ChangedRun {
    run: string;
    text: string;
  }
  type Code =
    | "agent_failed"
    | "invalid"
    | "too_large"
    | "not_found"
    | "ambiguous"
    | "conflict"
    | "deleted"
    | "settled"
    | "not_running"
    | "overtaken"
    | "auth_required"
    | "unsupported"
    | "forbidden"
    | "unpaired"
    | "incompatible"
    | "account_changed"
    | "shutting_down"
    | "storage"
    | "damaged"
    | "internal";
  interface CommandsRequest {
    options?: event.Options;
    task?: string;
    folder?: string;
  }
  interface CommandsResult {
    commands: event.Command[];
  }
  interface Comparison {
    comparison: string;
    lanes: projections.Lane[];
  }
  interface Connection {
    provider: string;
    url: string;
    stored?: boolean;
  }
  interface DeleteRequest {
    tasks: string[];
    seen?: wire.SeenTask[];
  }
  interface DeleteResult {
    kept?: string[];
    tasks?: string[];
    backups?: string[];
    worktrees?: string[];
    removal?: string[][];
  }
  interface Device {
    id: string;
    name: string;
    full?: boolean;
    account: string;
    paired: string;
  }
  interface DiffRequest {
    task: string;
    run?: string;
    last_run?: boolean;
    last_revert?: boolean;
    since?: number;
    doubtful?: boolean;
    paths?: string[];
  }
  interface DiscardRequest {
    receipt: string;
    task: string;
    version?: string;
  }
  interface EditRequest {
    task: string;
    message: string;
    text: string;
  }
  interface ExcludeRequest {
    task: string;
    excluded: boolean;
    row: number;
    block?: number;
  }
  interface FileDiff {
    path: string;
    name: string;
    status: string;
    from?: string;
    from_path?: string;
    binary?: boolean;
    old_mode?: string;
    mode?: string;
    private?: boolean;
    doubt?: string;
    patch?: string;
    omitted?: string;
    exact?: string;
    added: number;
    removed: number;
  }
  interface FindFilesRequest {
    query?: string;
    limit?: number;
    task?: string;
    folder?: string;
  }
  interface FindFilesResult {
    paths: string[];
  }
  interface ForkRequest {
    receipt: string;
    task: string;
    at?: number;
    options?: event.Options;
  }
  interface HandleRequest {
    handle: string;
  }
  interface Hit {
    task: string;
    title: string;
    state: projections.Activity;
    project: string;
    revision: number;
    type: projections.RowType;
    time: string;
    snippet: projections.Span[];
  }
  interface HostStatus {
    pid: number;
    build: string;
    protocol: number;
    oldest_protocol: number;
    profile: string;
    started: string;
    on_demand: boolean;
    account: string;
    clients: number;
    runs: wire.RunInfo[];
    jobs: number;
    storage?: string;
  }
  interface LandRequest {
    receipt: string;
    task: string;
    resolve?: boolean;
    version?: string;
    commit?: boolean;
    branch?: string;
    message?: string;
  }
  interface Landing {
    checkout: string;
    version: string;
    work: event.Work;
    check?: event.CheckResult;
    files: wire.FileDiff[];
    conflicts?: string[];
    problem?: string;
    left_behind?: string[];
  }
  interface LeftFile {
    path: string;
    name: string;
    why: string;
  }
  interface ListRequest {
    project?: string;
    parent?: string;
    before?: string;
    empty?: boolean;
    waiting_first?: boolean;
    limit?: number;
    after?: string;
  }
  interface ListResult {
    tasks: projections.Summary[];
    next?: string;
  }
  interface LoginRequest {
    account?: string;
    provider: string;
    key: string;
    url?: string;
    replace?: boolean;
  }
  interface LoginResult {
    account: string;
    provider: string;
    url: string;
    models: string[];
  }
  interface LookupRequest {
    receipt: string;
    relayed?: boolean;
  }
  interface LookupResult {
    admission?: wire.Admission;
    deleted?: boolean;
  }
  interface ModelRequest {
    revision: number;
    model: string;
    format: string;
    hash: string;
    body: string;
    differs?: boolean;
  }
  interface NewTask {
    folder?: string;
    folders?: string[];
    title?: string;
    worktree?: boolean;
    with_changes?: boolean;
  }
  interface None {
  }
  interface Notice {
    code?: wire.Code;
    message: string;
  }
  interface Origin {
    task: string;
    title: string;
    run?: string;
    prompt?: string;
    engine?: string;
    model?: string;
    step?: wire.Step;
    time: string;
    revision: number;
  }
  interface Preparation {
    handle: string;
    expires: string;
    agent: string;
    folder: string;
    profile: string;
    name?: string;
    version?: string;
    can_list: boolean;
    can_restore: boolean;
    auth_methods: wire.AuthMethod[];
  }
  interface PrepareRequest {
    agent: string;
    folder?: string;
    transport?: string;
  }
  interface PreviewRequest {
    task: string;
    commit?: boolean;
    branch?: string;
    message?: string;
  }
  interface RestoreRequest {
    receipt: string;
    task: string;
  }
  interface RetryRequest {
    receipt: string;
    task: string;
    options?: event.Options;
    transport?: string;
  }
  interface RevertRequest {
    receipt?: string;
    hunk?: number;
    force?: boolean;
    dry_run?: boolean;
    at?: number;
    plan?: string;
    task: string;
    run?: string;
    last_run?: boolean;
    last_revert?: boolean;
    since?: number;
    doubtful?: boolean;
    paths?: string[];
  }
  interface RevertResult {
    revert?: string;
    revision: number;
    files: wire.RevertedFile[];
    plan?: string;
    unrecorded?: wire.Step[];
    left?: wire.LeftFile[];
    notes?: string[];
  }
  interface RevertedFile {
    path: string;
    name: string;
    removed?: boolean;
    folder?: boolean;
    doubt?: string;
  }
  interface RewindPreview {
    to: number;
    text?: string;
    blocks?: event.Block[];
    conversation: boolean;
    messages: number;
    files: wire.RevertedFile[];
    plan: string;
    unrecorded?: wire.Step[];
    left?: wire.LeftFile[];
    notes?: string[];
  }
  interface RewindRequest {
    receipt: string;
    plan?: string;
    task: string;
    to?: number;
    undo?: boolean;
    files?: boolean;
    conversation?: boolean;
    force?: boolean;
  }
  interface RewindTarget {
    task: string;
    to?: number;
    undo?: boolean;
    files?: boolean;
    conversation?: boolean;
    force?: boolean;
  }
  interface RowsRequest {
    task: string;
    before?: number;
    after?: number;
    limit: number;
  }
  interface RunInfo {
    task: string;
    run: string;
    engine: string;
    profile?: string;
  }
  interface SearchRequest {
    text: string;
    project?: string;
    since?: string;
    until?: string;
    limit?: number;
    per_task?: number;
    titles?: boolean;
  }
  interface SearchResult {
    hits: wire.Hit[];
    more?: boolean;
    titles?: projections.Summary[];
  }
  interface SeenTask {
    task: string;
    state: projections.Activity;
    messages: number;
    updated: string;
  }
  interface SessionPage {
    sessions: wire.AgentSession[];
    next?: string;
    meta?: any;
    truncated?: boolean;
  }
  interface SessionsRequest {
    handle: string;
    cursor?: string;
  }
  interface SettingsRequest {
    task?: string;
    options?: event.Options;
    refresh?: boolean;
  }
  interface SettingsResult {
    settings: event.Setting[];
    problem?: string;
  }
  interface SnapshotRequest {
    task: string;
    rows?: number;
    at?: number;
  }
  interface Step {
    revision: number;
    title: string;
  }
  interface StepRequest {
    task: string;
    step: number;
  }
  interface TaskRequest {
    task: string;
  }
  interface TraceFrame {
    time: string;
    from: string;
    frame?: any;
    text?: string;
  }
  interface TraceRequest {
    task: string;
    run?: string;
  }
  interface TraceResult {
    run?: string;
    frames: wire.TraceFrame[];
  }
}
