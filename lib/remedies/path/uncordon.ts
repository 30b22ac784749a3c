import { marks } from '../../coverage/marks.ts';
import { Fleet } from '../../coverage/fleet.ts';
import { paths } from '../../kubernetes/paths.ts';
import type { RawNode } from '../../kubernetes/raw.ts';
import { cordonNode, isCordonedByUs, needsContainment, setCordon } from '../cordon-node.ts';
import { Controls } from '../guards/controls.ts';
import { refusalsFor } from '../guards/index.ts';
import { isEverOn } from '../index.ts';
import { Attempts, following } from './attempts.ts';
import type { RemedyPorts } from './ports.ts';

const isBeingDrained = ({ metadata }: RawNode) =>
  Object.keys(metadata?.annotations ?? {}).some((key) => key.startsWith(marks.drain));

/** Lifts a cordon of ours from a node that is served again. Returns the finding that it was set for, if it did. */
export async function uncordon(nodeName: string, ports: RemedyPorts): Promise<string | undefined> {
  const { settings, table, now } = ports;
  if (settings.mode === 'observe' || !isEverOn(cordonNode, settings)) return undefined;

  const live = await ports.api.find<RawNode>(paths.node(nodeName));
  const fleet = new Fleet(await ports.cluster.readNodes([nodeName]));
  const node = fleet.node(nodeName);
  if (!live || !node || !isCordonedByUs(node) || isBeingDrained(live)) return undefined;
  // If someone has uncordoned it, our mark goes at once, or we would take their next cordon for ours.
  if (node.cordoned && needsContainment(node, fleet, settings)) return undefined;

  const controls = await new Controls(table).inForce(now());
  if (refusalsFor({ subject: { node, nodeName }, controls, settings }).length > 0) return undefined;
  await setCordon(await ports.meansFor(cordonNode), live, false);

  const attempts = new Attempts(table);
  const all = await attempts.onNode(nodeName);
  const [cordon] = all
    .filter(({ impact, madeAt }) => impact === 'containment' && madeAt)
    .sort((a, b) => b.recordedAt - a.recordedAt);
  if (!cordon) return undefined;
  const { finding, openedAt, impact, remedies, target } = cordon;
  await attempts.append(
    following(
      all.findLast((attempt) => attempt.finding.id === finding.id),
      {
        ...{ finding, openedAt, impact, remedies, target },
        state: 'undone',
        actor: ports.actor,
        changes: [`uncordon ${nodeName}`],
        risk: 'Workloads are scheduled there again.',
        refusals: [],
        result: node.cordoned ? 'its critical daemons serve again' : 'someone else had lifted the cordon',
        recordedAt: now(),
      },
    ),
  );
  return finding.id;
}
