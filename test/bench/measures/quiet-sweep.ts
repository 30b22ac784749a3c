import { LAB_SLACK } from '../../lab/slack/index.ts';
import { serveFleet } from '../rig/fleet-server.ts';
import { GeneratedFleet } from '../rig/fleet.ts';
import type { Measure } from '../rig/timing.ts';
import { startStackWithNotifiers } from '../rig/with-notifiers.ts';

const NODES = [10, 100];
const settings = {
  mode: 'observe',
  slack: { ...LAB_SLACK, gatherFor: '1s' },
  pagerduty: { secret: 'pagerduty', gatherFor: '1s', waitFor: '0s' },
  grace: { unready: '0s', missing: '0s' },
};

export const quietSweep: Measure = async (workspace) => {
  // On every node one DaemonSet crashes, and one has no pod.
  const fleet = new GeneratedFleet({ nodes: 0, daemonSets: 1, othersPerNode: 0 });
  fleet.crash(1);
  fleet.size.daemonSets++;
  const { credentials } = await serveFleet(workspace, fleet);
  const { aws, slack, pagerDuty, consumers, ...stack } = await startStackWithNotifiers(
    workspace,
    credentials,
    settings,
  );

  async function sweep() {
    stack.fireSchedules();
    await stack.drain({ horizonMs: 2000 });
    const writes = aws.writes.splice(0);
    return (name: string) => writes.filter(({ by }) => by === name).length;
  }

  const runs = [];
  for (const nodes of NODES) {
    fleet.size.nodes = nodes;
    await sweep();
    const writesBy = await sweep();
    const open = aws.recordsIn('findings').filter(({ openedAt, resolvedAt }) => openedAt && !resolvedAt).length;
    const failure = consumers.flatMap(({ failures }) => failures)[0];
    if (failure || open < 2 * nodes) throw new Error(`${open} findings are open on ${nodes} nodes: ${failure}`);
    runs.push({ open, writesBy });
  }
  if (slack.messages.length === 0 || pagerDuty.open.length === 0) throw new Error('nobody was told of the findings');

  const [few, many] = runs;
  const counts = (name: string) =>
    `${few.writesBy(name)} with ${few.open} open findings, ${many.writesBy(name)} with ${many.open}`;
  const writers = { evaluate: 'hints', Slack: 'notices', PagerDuty: 'page-pagerduty' };
  return [
    ...Object.entries(writers).map(([writer, name]) => ({
      measure: `A sweep in which no finding changed: writes by ${writer}`,
      result: counts(name),
      target: 'none for each finding',
      met: many.writesBy(name) <= few.writesBy(name),
    })),
    {
      measure: 'The same: writes by remediate, for the withheld remedies that were due to be tried again',
      result: counts('jobs'),
      target: 'none',
    },
  ];
};
