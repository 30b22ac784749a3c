// The data that the CLI embeds in the page for its script.

/** Worst first. Each has a shape of its own, so that none is distinguished by colour alone. A skip shows its letter. */
export const LEGEND = {
  critical: { symbol: '✕', label: 'Critical' },
  warning: { symbol: '▲', label: 'Warning' },
  info: { symbol: '◆', label: 'Info' },
  unjudged: { symbol: '?', label: 'Not judged' },
  settling: { symbol: '◐', label: 'Settling' },
  uncovered: { symbol: '○', label: 'Uncovered' },
  skipped: { symbol: '', label: 'Skipped' },
  covered: { symbol: '✓', label: 'Covered' },
  ignored: { symbol: '⊘', label: 'Ignored' },
  deleted: { symbol: '–', label: 'Absent' },
};

export type Mark = keyof typeof LEGEND;

export const MARKS = Object.keys(LEGEND) as Mark[];

export const isFinding = (mark: Mark): boolean => ['critical', 'warning', 'info'].includes(mark);

export interface MapSkip {
  /** Shown in a cell in place of the reason. */
  letter: string;
  reason: string;
  /** The reason, taken apart: one for each taint. */
  obstacles: string[];
}

export interface MapOutcome {
  mark: Mark;
  /** Of a fault, its cause. */
  reason: string;
  /** Why the node is not eligible. A fault can have one too, such as a required node with a taint. */
  skip?: MapSkip;
}

/** What a card and the panel say of a finding. Any part can be empty. */
export interface FindingText<Text = string> {
  what: Text;
  /** In sight: why, and one command. */
  lead: Step<Text>;
  /** Behind a disclosure: the advice, its command if that is another, and the evidence. */
  more: Step<Text>;
  evidence: Text[];
}

export interface Step<Text = string> {
  lines: Text[];
  command: Text;
}

export const mapText = <From, To>(
  { what, lead, more, evidence }: FindingText<From>,
  to: (text: From) => To,
): FindingText<To> => ({
  what: to(what),
  lead: { lines: lead.lines.map(to), command: to(lead.command) },
  more: { lines: more.lines.map(to), command: to(more.command) },
  evidence: evidence.map(to),
});

/** A fault of a whole DaemonSet has no node, and one of a whole node has no DaemonSet. */
export interface MapFault<Text = string> extends Omit<MapOutcome, 'skip'>, FindingText<Text> {
  daemonSet: string | null;
  node: string | null;
}

/** An index into `texts`. */
type Shared = number;

/** What a large fleet repeats is listed once, which keeps the page small, and the memory that `serve` needs for it. */
export interface PackedMap {
  outcomes: MapOutcome[];
  /** Worst first. */
  daemonSets: string[];
  texts: string[];
  /** For each DaemonSet, an index into `outcomes`. */
  patterns: number[][];
  /** Faulty first. A provider ID is cut after its last slash. */
  nodes: { name: string; pool: string; ips?: readonly string[]; provider?: [Shared, string]; pattern: number }[];
  /** Worst first. */
  faults: MapFault<Shared>[];
  /** The flags that give `explain` the scan's input, quoted for a shell. */
  explainFlags: string[];
}

export interface MapNode {
  name: string;
  pool: string;
  ips: readonly string[];
  providerId?: string;
  /** For each DaemonSet, an index into `outcomes`. */
  cells: number[];
  /** Those of the whole node, worst first. */
  faults: MapFault[];
}

export interface MapData extends Pick<PackedMap, 'outcomes' | 'daemonSets' | 'explainFlags'> {
  nodes: MapNode[];
  faults: MapFault[];
  /** For each DaemonSet, the faults of the whole of it, worst first. */
  columnFaults: MapFault[][];
}

/** For indexes that the CLI or the grid produced, where a miss is a bug. */
export function itemAt<Item>(items: readonly Item[], index: number): Item {
  const item = items[index];
  if (item === undefined) throw new RangeError(`no item at index ${index} of ${items.length}`);
  return item;
}

export function unpack({ texts, patterns, ...packed }: PackedMap): MapData {
  const text = (index: Shared) => itemAt(texts, index);
  const faults = packed.faults.map((fault) => ({ ...fault, ...mapText(fault, text) }));
  const ofNodes = Map.groupBy(faults, ({ daemonSet, node }) => (daemonSet === null ? node : null));
  const ofDaemonSets = Map.groupBy(faults, ({ daemonSet, node }) => (node === null ? daemonSet : null));
  const nodes = packed.nodes.map(({ name, pool, ips = [], provider, pattern }) => ({
    name,
    pool,
    ips,
    providerId: provider && text(provider[0]) + provider[1],
    cells: itemAt(patterns, pattern),
    faults: ofNodes.get(name) ?? [],
  }));
  return { ...packed, nodes, faults, columnFaults: packed.daemonSets.map((id) => ofDaemonSets.get(id) ?? []) };
}

export const outcomeAt = ({ outcomes }: MapData, node: MapNode, column: number): MapOutcome =>
  itemAt(outcomes, itemAt(node.cells, column));
