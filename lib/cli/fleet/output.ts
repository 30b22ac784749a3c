import { printable, printableJson, printableLines } from '../../base/printable.ts';
import { paragraphs } from '../../base/wording.ts';
import type { Member, ClusterOutcome } from '../../fleet/side-by-side.ts';
import { countsOf, FAILED, verdictOf, type VerdictWords } from '../../fleet/summary.ts';
import type { Paint } from '../colour.ts';
import { columns, headings, type Cell } from '../columns.ts';
import { exit, statusOf } from '../exit.ts';

/** How a command shows one cluster. */
export interface Layout<Result, Cluster extends Member = Member> {
  headings: string[];
  words?: VerdictWords;
  cells(result: Result): Cell[];
  /** Printable lines. Empty if the cluster's row is enough. */
  details(result: Result, cluster: Cluster): string[];
}

/** Each cluster's details, and then the summary, which is what stays on the screen. */
export function fleetText<Result, Cluster extends Member>(
  outcomes: readonly ClusterOutcome<Result, Cluster>[],
  layout: Layout<Result, Cluster>,
  paint: Paint,
): string {
  const sections = outcomes.map((outcome) => {
    const lines =
      outcome.error === undefined
        ? layout.details(outcome.result, outcome.cluster)
        : outcome.error.split('\n').map((line) => paint(line, 'critical'));
    return lines.length === 0 ? [] : [paint(`== ${outcome.cluster.label} ==`, 'strong'), lines.join('\n').trimEnd()];
  });
  const rows = outcomes.map((outcome): Cell[] => [
    outcome.cluster.label,
    ...(outcome.error === undefined ? layout.cells(outcome.result) : [{ text: FAILED, tone: 'critical' } as const]),
  ]);
  return paragraphs([
    ...sections,
    columns([headings('CLUSTER', ...layout.headings.map((heading) => heading.toUpperCase())), ...rows], paint),
    [paint(`${verdictOf(outcomes, layout.words)}.`, 'strong')],
  ]);
}

const exitStatusOf = ({ isClean, error }: ClusterOutcome<unknown>) =>
  error === undefined ? statusOf(isClean) : exit.unusable;

export const worstStatus = (outcomes: readonly ClusterOutcome<unknown>[]): number =>
  Math.max(exit.clean, ...outcomes.map(exitStatusOf));

/** `fieldsOf` gives what the command prints for one cluster. */
export const jsonOf = <Result, Cluster extends Member>(
  outcomes: readonly ClusterOutcome<Result, Cluster>[],
  fieldsOf: (result: Result, cluster: Cluster) => object,
): string =>
  printableJson({
    schemaVersion: 1,
    summary: countsOf(outcomes),
    clusters: outcomes.map((outcome) => ({
      ...outcome.cluster.identity,
      exitStatus: exitStatusOf(outcome),
      ...(outcome.error === undefined
        ? { result: { schemaVersion: 1, ...fieldsOf(outcome.result, outcome.cluster) } }
        : { error: outcome.error }),
    })),
  });

/** Repeats the failures on stderr, for output that goes to a file or a program, where nobody would see them. */
export function warnOfFailures(outcomes: readonly ClusterOutcome<unknown>[]): void {
  for (const { cluster, error } of outcomes) {
    if (error !== undefined) console.error(`everynode: ${printable(cluster.label)}: ${printableLines(error)}`);
  }
}
