// The answers of `calls.rs`. Times are microseconds from the start of the run.

declare const d3: typeof import("d3-force");

type Page<Row> = { rows: Row[]; total: number };
type Named = {
  id: number;
  name: string;
  kind: number;
  directory?: boolean;
  alive?: boolean;
  /** The place of its node in `Community`. */
  host?: number | null;
};
type Reply = { text: string; ok: boolean };

type Status = {
  program: string;
  revision: number;
  time: number;
  agents: number;
  messages: number;
  forgotten: number;
  errors: number;
  hasDirectories: boolean;
  state: "paused" | "running" | "idle" | "exited";
  speed: number | null;
  realClock: boolean;
  recording: { steps: number; duration: number; ending: string; density: number[] } | null;
  /** Only if it runs on nodes elsewhere. The four fields above are then missing. */
  community?: Community;
};

type Community = {
  name: string;
  nodes: { hosting: string; process: string; health: "up" | "lost" | "gone" }[];
  /** How many nodes have told nothing, as when they ended before the viewer came. */
  unheard: number;
  late: boolean;
  gaps: number;
  trouble: string | null;
};

/** A node without an id stands for several agents of one kind. */
type SocietyNode = {
  id: number | null;
  name: string;
  kind: number;
  count: number;
  alive: number;
  hosts: number[];
};
type Society = {
  nodes: SocietyNode[];
  edges: { from: number; to: number; count: number; latest: string | null; last: boolean }[];
  ties: { from: number; to: number; count: number; tie: string }[];
  hiddenEdges: number;
};

type Message = {
  step: number;
  time: number;
  from: Named;
  to: Named;
  performative: string;
  content: string;
  conversation: number;
};
type Conversation = {
  protocol: string;
  opening: Message;
  last: { step: number; performative: string };
  messages: number;
};

type Bar = { name: string; task: boolean; from: number; to: number | null };
type PlanStep = {
  number: number;
  goal: string;
  source: string;
  inputs: number[];
  cost: number;
  from: number;
  to: number;
  state: string;
};
type Schedule = {
  lanes: Page<{ agent: Named; bars: Bar[]; total: number }>;
  plans: Page<{ agent: Named; plan: { number: number; steps: PlanStep[]; total: number } }>;
  size: number;
};

type Table = { id: number; name: string; count: number; own: boolean; derived: boolean; told: boolean };
type Fact = { row: number; text: string; derived: boolean };
type Inside = {
  state: string;
  vars: [string, string][];
  tables: Table[];
  mailbox: Page<{ from: string | null; text: string }>;
  recipes: Page<{ name: string; awaits: string; place: [string, string] | null }>;
  triggers: { title: string; place: string; source: string }[];
};

type Chart = { rows: [string, number][]; more: number; sum: number };
type Statistics = { overTime: number[]; width: number } & Record<
  "performatives" | "senders" | "receivers" | "protocols" | "kinds" | "tasks" | "taskTimes",
  Chart
>;

type Answers = {
  status: Status;
  society: Society;
  agents: Page<Named>;
  messages: Page<Message>;
  conversations: Page<Conversation>;
  schedule: Schedule;
  statistics: Statistics;
  output: Page<{ step: number; text: string; report: boolean; node?: number }>;
  agent: { agent: Named; inside: Inside | null };
  facts: Page<Fact> & { dormant?: boolean };
} & Record<"why" | "input" | "send" | "step" | "stop", Reply> &
  Record<"run" | "pause" | "speed" | "suspend" | "resume" | "interrupt", null>;

type Call = {
  at?: number;
  agent?: number | undefined;
  directories?: boolean;
  skip?: number;
  text?: string;
  conversation?: number | undefined;
  table?: number;
  row?: number;
  speed?: number | null;
};

/** What `export.rs` writes. */
type Archive = {
  frames: { step: number; calls: Record<string, number> }[];
  answers: string[];
  messages: Page<Message>;
  conversations: Page<Conversation>;
  agents: Named[];
};

/** One of the five tabs. `refresh` asks for what it shows, and draws that. */
type Tool = { name: string; element: HTMLElement; refresh(status: Status): Promise<unknown> };
