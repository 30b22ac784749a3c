import { incarnationOf, isSettling, type Fault } from '../../coverage/fault.ts';
import { hasStatus } from '../../kubernetes/errors.ts';
import type { KubernetesApi } from '../../kubernetes/api.ts';
import type { RawNode } from '../../kubernetes/raw.ts';
import type { Attempt } from '../../remedies/path/attempts.ts';
import { lookAgain, situationIn } from '../../remedies/path/look.ts';
import type { RemedyPorts, Ticket } from '../../remedies/path/ports.ts';
import { finishRecreating } from '../../remedies/recreate-daemonset.ts';
import { paintFor } from '../colour.ts';
import { columns } from '../columns.ts';
import { Confirmer } from '../confirm.ts';
import { exit } from '../exit.ts';
import type { SurveyOptions } from '../options.ts';
import { connect, survey } from '../survey.ts';
import { printable } from '../text.ts';
import { FileJournal } from './file-journal.ts';
import { operatorPorts } from './operator-ports.ts';
import { preview } from './preview.ts';
import { Session } from './session.ts';

export interface FixOptions extends SurveyOptions {
  yes?: boolean;
  dryRun?: boolean;
  allow: string[];
}

const progress = (text: string) => console.error(printable(text));

const ticketFor = (fault: Fault): Ticket => ({
  id: fault.id,
  rule: fault.rule,
  incarnation: incarnationOf(fault),
  openedAt: fault.since,
  mayAct: true,
});

function tell({ finding, state, remedies, changes, result, refusals }: Attempt): void {
  if (state === 'proposed') return;
  const detail = result ?? (refusals.length > 0 ? refusals.map(({ because }) => because) : changes).join('; ');
  progress(`${finding.id}: ${remedies.join(' and ')} ${state}: ${detail}`);
}

/** Through a tunnel, one address stands for many clusters. The UID of kube-system stands for one. */
async function identityOf(api: KubernetesApi): Promise<string> {
  try {
    return (
      (await api.get<Pick<RawNode, 'metadata'>>('/api/v1/namespaces/kube-system')).metadata?.uid ??
      api.connection.server
    );
  } catch (error) {
    if (hasStatus(error, 403)) return api.connection.server;
    throw error;
  }
}

/** Before anything is judged, since the pods of a DaemonSet that is missing have no owner and no findings. */
async function finishEarlierRun(api: KubernetesApi, journal: FileJournal, dryRun: boolean): Promise<boolean> {
  const unfinished = await journal.unfinished();
  for (const saved of unfinished) {
    const { namespace = '', name = '' } = saved.metadata ?? {};
    progress(
      `An earlier run was cut short while recreating ${namespace}/${name}. Its manifest is in ${journal.folder}.`,
    );
    if (dryRun) continue;
    await finishRecreating(api, journal, saved);
    progress(`${namespace}/${name} exists again.`);
  }
  return !dryRun || unfinished.length === 0;
}

async function showPlan(tickets: readonly Ticket[], ports: RemedyPorts): Promise<void> {
  for (const ticket of tickets) {
    const situation = situationIn(await lookAgain(ticket.id, 'node', ports), ticket, ports);
    if (situation) console.log(`${(await preview(ticket, situation, ports, paintFor(process.stdout))).join('\n')}\n`);
  }
}

export async function fix(options: FixOptions): Promise<number> {
  const api = await connect(options);
  const journal = new FileJournal(await identityOf(api));
  const isWhole = await finishEarlierRun(api, journal, options.dryRun === true);

  const { faults, unjudged, settings, now } = await survey(options);
  const findings = faults.filter((fault) => !isSettling(fault, now));
  const serious = new Set(findings.filter(({ severity }) => severity !== 'info').map(({ id }) => id));
  const status = (remaining: number) => (isWhole && remaining + unjudged.length === 0 ? exit.clean : exit.unfinished);
  for (const { id } of unjudged) progress(`${id} could not be judged, and is left alone.`);
  if (findings.length === 0) console.log('Nothing to fix.');

  const ports = operatorPorts(api, journal, settings, options.allow);
  const tickets = findings.map(ticketFor);
  await showPlan(tickets, ports);
  if (options.dryRun) return status(serious.size);

  const confirmer = new Confirmer(options.yes === true);
  const session = new Session(ports, { agrees: (question) => confirmer.agrees(question), tell });
  const results = await session.run(tickets).finally(() => confirmer.close());
  const rows = results.map(({ id, fixed, because }) => [
    fixed ? ({ text: 'fixed', tone: 'good' } as const) : ({ text: 'not fixed', tone: 'warning' } as const),
    id,
    because,
  ]);
  for (const line of columns(rows, paintFor(process.stdout))) console.log(line);
  return status(results.filter(({ id, fixed }) => !fixed && serious.has(id)).length);
}
