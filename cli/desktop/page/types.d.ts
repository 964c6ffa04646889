// What the page receives. The names follow the Go types that they mirror:
// packages event, projections and wire, and this package's frames.

interface Options { engine?: string; model?: string; mode?: string; reasoning?: string; agent?: Record<string, string> }
interface Block { type: string; text?: string; uri?: string; name?: string; mime?: string; payload?: { hash: string; size: number } }
interface Actor { client: string }
interface Usage { input?: number; output?: number; cost?: number }
interface Message { id: string; type: string; blocks: Block[] | null; options?: Options; by?: Actor; held?: boolean }
interface RunEnded { run: string; outcome: string; reason?: string; error?: string; by?: Actor }
interface Run { message: Message; started: string; options: Options; usage?: Usage; end?: RunEnded }
interface Part { row: number; block?: number }

interface Tool {
  call: string; name: string; title?: string; category?: string; input?: string; status: string;
  images?: Block[]; ended?: string;
}

interface Choice { const: string; title?: string }
interface Field {
  type: string; title?: string; description?: string; default?: unknown; format?: string; pattern?: string;
  enum?: string[]; oneOf?: Choice[]; items?: { enum?: string[]; anyOf?: Choice[] };
  minimum?: number; maximum?: number; minLength?: number; maxLength?: number;
}
interface Answer { choice?: string; values?: Record<string, unknown>; declined?: boolean }
interface Question {
  id: string; text: string; call?: string; choices?: { id: string; label: string; type: string }[];
  schema?: { properties?: Record<string, Field>; required?: string[] };
  answer?: Answer & { by: Actor };
}

interface Patch { reset?: boolean; keep?: number; html: string; done?: number }
interface FileDiff { path: string; added: number; removed: number; html: string }

interface Row {
  id: number; type: string; run?: string; time?: string; open?: boolean; plain?: boolean; warning?: boolean;
  text?: string; body?: Patch; files?: FileDiff[]; message?: Message; tool?: Tool; question?: Question;
  delegate?: { task: string; engine: string }; end?: RunEnded & { started: string; usage?: Usage };
}

interface State {
  task: string; title?: string; folder: string; updated: string; parent?: string; origin?: string; options?: Options;
  worktree?: { repository: string; branch: string }; queue?: Message[]; run?: Run; last?: Run; usage?: Usage;
  window?: { used: number; size?: number; cost?: number; currency?: string };
  plan?: { text: string; status: string }[]; commands?: { name: string; description?: string }[];
  excluded?: Part[]; settings?: Setting[]; questions?: Question[];
}

interface Summary {
  task: string; title: string; state: string; folder: string; project: string; parent?: string; created: string; updated: string;
  engine?: string; model?: string; queued?: number; outcome?: string; damage?: string;
}

interface Notice { code?: string; message: string }
interface Frame { live?: boolean; end?: Notice }
interface TaskFrame extends Frame { reset?: boolean; cursor?: string; state?: State; rows?: Row[]; older?: number }
interface Link { state: "connected" | "reconnecting" | "lost" | "incompatible"; message?: string; storage?: string }
interface HomeFrame extends Frame {
  place?: { folder: string; home: string }; link?: Link;
  reset?: boolean; tasks?: Summary[]; removed?: string[]; next?: string;
}
interface Span { type: string; label: string; run: string; step?: number; start: number; end?: number; began: string; ended?: string; status?: string }
interface OutlineFrame extends Frame { reset?: boolean; head?: number; spans?: Span[] }
interface LogEvent { receipt: string; time: string; kind: string }

/** Its sends are the last attempt: the same request keeps its receipt. While that is unsettled it may have arrived. */
interface Draft { text: string; blocks: Block[]; sends: { request: string; receipt: string }[]; unsettled: boolean }

interface Setting { id: string; name: string; current: string; values: { value: string; name: string; description?: string }[] | null }
interface Settings { settings: Setting[] | null; problem?: string }
interface Admission { task: string; revision: number; receipt: string }
interface Hit { task: string; title: string; revision: number; time: string; snippet: { text: string; match?: boolean }[] | null }
interface Folder { path: string; repository: boolean; uncommitted?: boolean; folders: string[] | null }
interface AgentSession { id: string; title?: string; updated?: string }
interface Preparation {
  handle: string; can_list: boolean; can_restore: boolean;
  auth_methods: { id: string; name: string; description?: string; type: string }[] | null;
}

/** What each request answers. A path under call/ is the host's method of that name. */
interface Replies {
  "call/task.list": { tasks: Summary[] | null; next?: string };
  "call/task.settings": Settings;
  "call/task.change": State;
  "call/task.exclude": object;
  "call/task.cancel": { effect: string };
  "call/task.delete": { tasks?: string[]; backups?: string[]; worktrees?: string[] };
  "call/task.trace": { frames: { time: string; from: string; frame?: { method?: string; id?: unknown; error?: unknown }; text?: string }[] | null };
  "call/queue.continue": object;
  "call/history.search": { hits: Hit[] | null; more?: boolean };
  "call/host.status": { runs: unknown[] | null; jobs: number };
  "call/account.list": { providers: string[] };
  "call/account.login": { provider: string; models: string[] | null };
  "call/agent.list": { agents: { name: string; problem?: string }[] | null };
  "call/agent.prepare": Preparation;
  "call/agent.sessions": { sessions: AgentSession[] | null; next?: string; truncated?: boolean };
  "call/agent.authenticate": object;
  "call/agent.choose": State;
  "call/agent.close": object;
  "admit/task.send": Admission;
  "admit/task.retry": Admission;
  "admit/task.answer": Admission;
  "admit/task.fork": Admission;
  settle: { admission?: Admission; deleted?: boolean };
  rows: TaskFrame;
  moment: TaskFrame & { event: LogEvent; data: string };
  request: { html: string; bytes: number };
  changes: { files: FileDiff[]; unrecorded?: number };
  folder: Folder;
  "draft/keep": object;
  "draft/kept": Draft | null;
  attachments: Block;
  reopen: object;
  replace: object;
  quit: object;
}

type Child = Node | string | false | null | undefined;
declare const trustedTypes: undefined | { createPolicy(name: string, rules: { createHTML(html: string): string }): { createHTML(html: string): string } };
