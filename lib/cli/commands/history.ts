import type { Deployment } from '../../aws/deployment.ts';
import { timestamp } from '../../base/time.ts';
import { drainSubject, type DrainRecord } from '../../drain/queued/record.ts';
import { shownStateOf } from '../../findings/attempt.ts';
import type { Attempt } from '../../remedies/engine/attempts.ts';
import { positiveDuration } from '../../settings/fields.ts';
import { publicHistory, readHistory, timeOf } from '../../stack/history.ts';
import { headings } from '../columns.ts';
import { exit } from '../exit.ts';
import { parsedBy } from '../options.ts';
import type { Register } from '../register.ts';
import { healthWarning, onStack, print, withListOptions, type StackListOptions } from '../stack/stack.ts';
import { fittedColumns, screenOf } from '../wrap.ts';

interface HistoryOptions extends StackListOptions {
  since?: number;
}

const decidedAtOf = ({ approval }: Attempt | DrainRecord) =>
  approval?.decidedAt === undefined ? '' : ` (decided at ${approval.decidedAt})`;

function rowOf(attempt: Attempt): string[] {
  const { finding, actor, approval, changes, refusals, result } = attempt;
  const outcome = [...refusals.map(({ because }) => because), ...(result === undefined ? [] : [result])].join('; ');
  const what = changes.join('; ') + (outcome && ` (${outcome})`);
  return [
    timestamp(timeOf(attempt)),
    finding.id,
    `${finding.rule}/${finding.cause}`,
    shownStateOf(attempt),
    approval?.decidedBy ?? actor,
    what + decidedAtOf(attempt),
  ];
}

function drainRowOf(drain: DrainRecord): string[] {
  const { requestedAt, node, state, via, requestedBy, approval, summary } = drain;
  const by = approval?.decidedBy ?? requestedBy ?? `the ${via}`;
  return [timestamp(requestedAt), drainSubject(node), '-', state, by, summary + decidedAtOf(drain)];
}

async function history(subject: string | undefined, options: HistoryOptions, deployment: Deployment): Promise<number> {
  const found = await readHistory(subject, options.since, deployment);
  const { attempts, drains, health } = found;
  const rows = [...attempts.map(rowOf), ...drains.map(drainRowOf)].sort(([a = ''], [b = '']) => a.localeCompare(b));

  const screen = screenOf(process.stdout);
  print(options, publicHistory(found), () => [
    ...healthWarning(health, screen),
    ...(rows.length === 0
      ? ['No attempts.']
      : fittedColumns(headings('TIME', 'FINDING', 'FAULT', 'STATE', 'BY', 'CHANGE'), rows, screen)),
  ]);
  // Past rows are true even if the pipeline is stale, but an empty list would then mislead.
  return health.state === 'current' || rows.length > 0 ? exit.clean : exit.unfinished;
}

export const historyCommand: Register = (program, finish) => {
  withListOptions(program.command('history'))
    .description('list every change that the deployed stack made, asked for or held back')
    .argument('[subject]', 'only for this finding, NAMESPACE/DAEMONSET or node')
    .option('--since <duration>', 'only this far back, such as 12h', parsedBy(positiveDuration))
    .action(async (subject: string | undefined, options: HistoryOptions) =>
      finish(await onStack(options, (deployment) => history(subject, options, deployment))),
    );
};
