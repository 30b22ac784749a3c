import { marks } from '../coverage/marks.ts';
import { abandonDrain } from '../drain/abandon.ts';
import { hasProgress, isWaiting, recordingProgress } from '../drain/exec-progress.ts';
import { readRuns, RUN_LEASES, type StoredRun } from '../drain/exec-record.ts';
import { HOLD } from '../drain/hold.ts';
import { againOnConflict, editNode } from '../drain/node-edits.ts';
import { bearsDrainMarks } from '../drain/state.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { LIFT_EVENTS } from '../kubernetes/lifts.ts';
import { paths } from '../kubernetes/paths.ts';
import type { RawDaemonSet, RawEvent, RawNode } from '../kubernetes/raw.ts';
import { ifAllowed } from '../kubernetes/reader.ts';
import { CORDONED } from '../remedies/cordon-node.ts';
import { isDisposable } from './installed.ts';
import { exclusively } from './lease.ts';
import { openingNodes } from './lifter.ts';
import { removalStages, runStages, type Removal, type Stage, type StageOptions } from './removal.ts';

const NO_NUDGE = { annotations: { [marks.nudged]: null } };
const NODE_NOTES = [marks.nudged, marks.evicted];
const NO_NOTES = { annotations: Object.fromEntries(NODE_NOTES.map((mark) => [mark, null])) };

const notesOn = ({ metadata }: RawNode) => NODE_NOTES.filter((mark) => metadata?.annotations?.[mark] !== undefined);
const isNudged = ({ metadata }: RawDaemonSet) => metadata?.annotations?.[marks.nudged] !== undefined;
const hasOurCordon = ({ metadata }: RawNode) => metadata?.labels?.[CORDONED] !== undefined;

const bearsExecMarks = (node: RawNode) => hasProgress(node) || isWaiting(node);

async function clearNode(api: KubernetesApi, name: string): Promise<string | undefined> {
  // Undo the drain first: it keeps a cordon that was there before it, and that may be one of ours.
  const drain = await abandonDrain(api, name);
  await againOnConflict(async () => {
    const node = await api.find<RawNode>(paths.node(name));
    if (node && bearsExecMarks(node)) await editNode(api, node, recordingProgress(node, undefined));
  });
  return againOnConflict(async () => {
    const node = await api.find<RawNode>(paths.node(name));
    if (!node) return undefined;
    if (drain && drain.lacks.length > 0) {
      await editNode(api, node, { ...NO_NOTES, labels: { [CORDONED]: null } });
      return `${name} stays cordoned, since it lacks ${drain.lacks.join(', ')}.`;
    }
    if (hasOurCordon(node)) {
      await editNode(api, node, { ...NO_NOTES, labels: { [CORDONED]: null }, spec: { unschedulable: null } });
      return undefined;
    }
    if (notesOn(node).length > 0) await editNode(api, node, NO_NOTES);
    return drain && node.spec?.unschedulable
      ? `${name} stays cordoned, since nothing shows that everynode set that cordon.`
      : undefined;
  });
}

function removalFromNode(api: KubernetesApi, node: RawNode): Removal | undefined {
  const name = node.metadata?.name ?? '';
  const changes = [
    bearsDrainMarks(node) && 'undo the drain',
    bearsExecMarks(node) && 'forget an unfinished drain --exec',
    hasOurCordon(node) && 'lift our cordon',
    ...notesOn(node).map((mark) => `remove ${mark}`),
  ].filter(Boolean);
  return changes.length > 0
    ? { change: `Node ${name}: ${changes.join(', ')}`, apply: () => clearNode(api, name) }
    : undefined;
}

function removalFromDaemonSet(api: KubernetesApi, daemonSet: RawDaemonSet): Removal | undefined {
  if (!isNudged(daemonSet)) return undefined;
  const { namespace = '', name = '' } = daemonSet.metadata ?? {};
  return {
    change: `DaemonSet ${namespace}/${name}: remove ${marks.nudged}`,
    async apply() {
      await api.send({ method: 'PATCH', path: paths.daemonSet({ namespace, name }), body: { metadata: NO_NUDGE } });
      return undefined;
    },
  };
}

const removalOfRun = (api: KubernetesApi, { lease: { metadata } }: StoredRun): Removal => ({
  change: `Lease ${metadata.name}: forget an unfinished drain --exec`,
  async apply() {
    const body = { preconditions: { uid: metadata.uid } };
    await api.send({ method: 'DELETE', path: `${RUN_LEASES}/${metadata.name}`, body });
    return undefined;
  },
});

/** `plan` would take these for the work of a lifter that runs outside the cluster. */
async function liftsIn(api: KubernetesApi): Promise<Removal[]> {
  const { path, query, compact } = LIFT_EVENTS;
  const removalOf = ({ metadata: { name = '' } }: RawEvent): Removal => ({
    change: `Event ${name}: forget the lift of a startup taint`,
    apply: () => api.send({ method: 'DELETE', path: `${path}/${name}` }).then(() => undefined),
  });
  return (await ifAllowed(api.list(path, query, (event: RawEvent) => compact(event) && removalOf(event)))) ?? [];
}

/** The marks that everynode set on Nodes and DaemonSets. Those that users set, such as `everynode/ignore`, stay. */
const marksIn = async (api: KubernetesApi): Promise<Removal[]> => [
  ...(await api.list(paths.nodes(), {}, (node: RawNode) => removalFromNode(api, node))),
  ...(await api.list(paths.daemonSets(), {}, (daemonSet: RawDaemonSet) => removalFromDaemonSet(api, daemonSet))),
  ...(await readRuns(api)).map((run) => removalOfRun(api, run)),
  ...(await liftsIn(api)),
];

const { rights, policies, namespace } = removalStages(
  (object) => isDisposable(object) || object.metadata.name === HOLD,
);

/** Rights go before marks, or a stack that still runs could mark a node again. The hold's policy goes after its marks. */
const stages: readonly Stage[] = [
  openingNodes(),
  rights,
  { title: 'Lift holds and cordons, and remove marks', find: marksIn },
  policies,
  namespace,
];

/** The stages that have something to remove, in order. It changes nothing. */
export async function planUninstall(api: KubernetesApi): Promise<{ title: string; removals: Removal[] }[]> {
  const plan = await Promise.all(
    stages.map(async (stage) => ({ title: stage.title, removals: await stage.find(api) })),
  );
  return plan.filter(({ removals }) => removals.length > 0);
}

/** Lists again, since the stack may have acted after the plan was made. Returns what did not take effect in time. */
export const uninstall = (api: KubernetesApi, options: StageOptions): Promise<Removal[]> =>
  exclusively(api, 'uninstall', options, (held) => runStages(held, [...stages, rights], options));
