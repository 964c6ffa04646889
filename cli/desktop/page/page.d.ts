// Short names for the generated types that the page uses most, and the types that Go does not define.

type Options = event.Options;
type Block = event.Block;
type Usage = event.Usage;
type Exclusion = desktop.ExclusionView;
type Setting = event.Setting;
type Message = desktop.MessageView;
type Run = projections.Run;
type Question = projections.Question;
type Summary = projections.Summary;
type Span = projections.Interval;
type Admission = wire.Admission;
type Settings = wire.SettingsResult;
type Preparation = wire.Preparation;
type Work = event.Work;
type Landing = wire.Landing;
type Patch = markup.Patch;
type FileDiff = markup.File;
type Row = desktop.RowView;
type State = desktop.StateView;
type Folder = desktop.FolderView;
type TaskFrame = desktop.TaskFrame;
type Link = Omit<desktop.LinkView, "state"> & { state: client.LinkState | "incompatible" };
type Frame = Pick<TaskFrame, "live" | "end">;

/** A file is posted as it is. */
interface Requests { attachments: [Blob, Block] }

/** Only the front answers this. */
interface Requests { device: [desktop.Greeting, wire.Device] }

/** The requests that happen once for their receipt. */
type Once = { [P in keyof Requests]: Requests[P] extends [{ receipt: string }, Admission] ? P : never }[keyof Requests];

/** A form's JSON Schema, as in ACP elicitation. */
interface Schema { properties?: Record<string, Field>; required?: string[] }
interface Choice { const: string; title?: string }
interface Field {
  type: string; title?: string; description?: string; default?: unknown; format?: string; pattern?: string;
  enum?: string[]; oneOf?: Choice[]; items?: { enum?: string[]; anyOf?: Choice[] };
  minimum?: number; maximum?: number; minLength?: number; maxLength?: number;
}
type Answer = Pick<wire.AnswerRequest, "choice" | "reason" | "values" | "declined">;

/** Sends holds the last attempt to send the draft, so that the same request is sent again under the same receipt. */
type Draft = Omit<desktop.Draft, "sends"> & { sends: { request: string; receipt: string }[] };
type Writing = desktop.Writing;

type Child = Node | string | false | null | undefined;
declare const trustedTypes: undefined | { createPolicy(name: string, rules: { createHTML(html: string): string }): { createHTML(html: string): string } };
