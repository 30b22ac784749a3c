import { LAB_SLACK, textOf } from '../../lab/slack/index.ts';
import { serveFleet } from '../rig/fleet-server.ts';
import { GeneratedFleet, LARGEST } from '../rig/fleet.ts';
import { longestInvocation } from '../rig/stack.ts';
import { seconds, timed, type Measure } from '../rig/timing.ts';
import { startStackWithSlack } from '../rig/with-slack.ts';

const LIMIT_KB = { item: 400, message: 1024, event: 1024 };
const settings = { slack: { ...LAB_SLACK, gatherFor: '10s' }, grace: { unready: '1s' } };

export const incident: Measure = async (workspace) => {
  const fleet = new GeneratedFleet(LARGEST);
  const { credentials } = await serveFleet(workspace, fleet);
  const { aws, slack, consumers, drain, fireSchedules } = await startStackWithSlack(workspace, credentials, settings);

  async function until(type: string, crashing: number): Promise<void> {
    fleet.crash(crashing);
    fireSchedules();
    await drain({ horizonMs: 15_000 });
    const count = new Set(
      aws.events.filter((event) => event['detail-type'] === type).map(({ detail }) => detail.finding.id),
    ).size;
    if (count !== LARGEST.nodes) throw new Error(`${count} events of the type ${type}`);
  }
  const opening = await timed(() => until('Finding Opened', 1));
  await until('Finding Resolved', 0);

  const failures = consumers.flatMap(({ failures }) => failures);
  const longest = consumers
    .filter(({ durations }) => durations.length > 0)
    .map((consumer) => ({ queue: consumer.queue.split('_').at(-1), ...longestInvocation(consumer) }));
  const isResolved = slack.messages.every((message) => /resolved/i.test(textOf(message)));
  return [
    {
      measure: 'One DaemonSet crashing on all 5,000 nodes, then mended: Slack',
      result: `messages ${slack.messages.length}, replies ${slack.posted.length - slack.messages.length}, refusals ${slack.refusals.length}; every job done in ${seconds(opening.ms)}`,
      target: 'one incident',
      met: slack.messages.length === 1 && slack.refusals.length === 0 && isResolved,
    },
    {
      measure: 'The same: largest',
      result: Object.entries(aws.largest)
        .map(([what, bytes]) => `${what} ${(bytes / 1024).toFixed(1)} KB`)
        .join(', '),
      target: "within each service's limit",
      met: Object.entries(aws.largest).every(([what, bytes]) => bytes <= LIMIT_KB[what] * 1024),
    },
    {
      measure: 'The same: longest invocation',
      result: `${longest.map(({ queue, ms, limitMs }) => `${queue} ${seconds(ms)} of ${limitMs / 1000} s`).join(', ')}; ${failures.length} failed`,
      target: 'no time-out',
      met: failures.length === 0 && longest.every(({ ms, limitMs }) => ms < limitMs),
    },
  ];
};
