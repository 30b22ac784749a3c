import { SECOND_MS } from '../../../lib/base/time.ts';
import { hint } from '../../../lib/messaging/hints.ts';
import { eventually } from '../../lab/eventually.ts';
import { LAB_SLACK, textOf } from '../../lab/slack/index.ts';
import { WAIT_PER_CALL_MS } from '../rig/bill.ts';
import { KUBERNETES_CALL_MS, serveFleet } from '../rig/fleet-server.ts';
import { GeneratedFleet, LARGEST } from '../rig/fleet.ts';
import { nodeName } from '../rig/objects.ts';
import { CLUSTER } from '../rig/stack.ts';
import { seconds, type Measure } from '../rig/timing.ts';
import { startStackWithNotifiers } from '../rig/with-notifiers.ts';

const DAEMON_SET = 'kube-system/agent-0';
const REACHED = [0, 1];
/** Three periods of the readiness probe, after which a pod that has never passed it counts as failing. */
const FAILS_AFTER_MS = 30 * SECOND_MS;
const TARGET_MS = 60 * SECOND_MS;

export const badRevision: Measure = async (workspace) => {
  const fleet = new GeneratedFleet(LARGEST);
  const { credentials } = await serveFleet(workspace, fleet, { delayMs: KUBERNETES_CALL_MS });
  const settings = { slack: { ...LAB_SLACK, gatherFor: undefined } };
  const { aws, slack, ...stack } = await startStackWithNotifiers(workspace, credentials, settings);
  aws.delayMs = WAIT_PER_CALL_MS;
  stack.fireSchedules();
  await stack.drain({ horizonMs: 10 * SECOND_MS });

  const failedAt = fleet.rollOut(REACHED) + FAILS_AFTER_MS;
  stack.send(hint('forwarder', CLUSTER, 'DaemonSet Changed', { daemonSet: DAEMON_SET, changed: ['generation'] }));
  for (const index of REACHED) {
    const subject = { node: nodeName(index), pod: `${DAEMON_SET}-${index}`, daemonSet: DAEMON_SET };
    stack.send(hint('forwarder', CLUSTER, 'Pod Changed', { ...subject, changed: ['added'] }));
  }
  const isTold = () => slack.messages.some((message) => textOf(message).includes('rollout undo')) && Date.now();
  const told = eventually('Slack has the way back', isTold, { timeoutMs: 5 * TARGET_MS });
  await stack.drain({ during: told });

  const ms = (await told) - failedAt;
  return [
    {
      measure: 'From the second failure of a revision that never turns Ready to Slack, at 5,000 nodes',
      result: seconds(ms),
      target: seconds(TARGET_MS),
      met: ms <= TARGET_MS,
    },
  ];
};
