import * as z from 'zod';
import { LIFTER, NAMESPACE } from '../base/names.ts';
import { HOUR_MS, latest } from '../base/time.ts';
import { byName, someOf } from '../base/wording.ts';
import type { Node } from '../coverage/model.ts';
import { poolOf } from '../coverage/pools.ts';
import { startupTaintOn, type LiftingSettings } from '../coverage/startup.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { timeOf } from '../kubernetes/compact/common.ts';
import { compactNode } from '../kubernetes/compact/node.ts';
import { hasStatus } from '../kubernetes/errors.ts';
import { readLifts } from '../kubernetes/lifts.ts';
import { paths } from '../kubernetes/paths.ts';
import { nodeList } from '../kubernetes/protobuf/node.ts';
import { ifAllowed } from '../kubernetes/reader.ts';
import { parsePodSettings, SETTINGS_VARIABLE } from './pod-settings.ts';

const container = z.object({ env: z.array(z.object({ name: z.string(), value: z.string().optional() })).optional() });

const deployment = z.object({
  kind: z.literal('Deployment'),
  metadata: z.object({
    name: z.literal(LIFTER),
    namespace: z.literal(NAMESPACE),
    creationTimestamp: z.string().nullish(),
  }),
  spec: z.object({
    replicas: z.number().default(1),
    template: z.object({ spec: z.object({ containers: z.array(container) }) }),
  }),
  status: z.object({ availableReplicas: z.number().optional() }).optional(),
});

export interface InstalledLifter {
  settings: LiftingSettings;
  replicas: number;
  available: number;
  createdAt: number | undefined;
}

/** Nothing if the object is not the lifter's Deployment. */
export function lifterIn(object: object): InstalledLifter | undefined {
  const { data } = deployment.safeParse(object);
  if (!data) return undefined;
  const { metadata, spec, status } = data;
  const variables = spec.template.spec.containers.flatMap(({ env = [] }) => env);
  const settings = parsePodSettings(variables.find(({ name }) => name === SETTINGS_VARIABLE)?.value);
  const createdAt = timeOf(metadata.creationTimestamp ?? undefined);
  return settings && { settings, replicas: spec.replicas, available: status?.availableReplicas ?? 0, createdAt };
}

export async function findLifter(api: Pick<KubernetesApi, 'find'>): Promise<InstalledLifter | undefined> {
  const live = await api.find<object>(`/apis/apps/v1/namespaces/${NAMESPACE}/deployments/${LIFTER}`);
  return live && lifterIn(live);
}

interface RawNodePool {
  metadata: { name: string };
  spec?: { template?: { spec?: Partial<Record<'taints' | 'startupTaints', { key: string }[]>> } };
}

/** Whether each of Karpenter's NodePools sets the taint. None, where they cannot be read. */
async function nodePoolsWith(key: string, api: Pick<KubernetesApi, 'list'>): Promise<Map<string, boolean>> {
  const entryOf = ({ metadata, spec }: RawNodePool) => {
    const { taints = [], startupTaints = [] } = spec?.template?.spec ?? {};
    return [metadata.name, [...taints, ...startupTaints].some((taint) => taint.key === key)] as const;
  };
  try {
    return new Map(await api.list(paths.nodePools(), {}, entryOf));
  } catch (error) {
    if (hasStatus(error, 403, 404)) return new Map();
    throw error;
  }
}

const namesOf = (nodes: readonly Node[]) => someOf(nodes.map(({ name }) => name).sort(byName));

/** How long an API server keeps an Event by default. */
const EVENT_LIFE_MS = HOUR_MS;

export interface TaintSigns {
  /** A sentence for each sign that new nodes get the taint. */
  signs: string[];
  /** A sentence, if there are pools of which that is unknown. */
  doubts: string[];
}

/** Outside Karpenter, only the lift of a pool's newest node can show that the pool sets the taint. */
export async function signsOfTaint(
  api: Pick<KubernetesApi, 'list' | 'clock'>,
  settings: LiftingSettings,
  installedAt?: number,
): Promise<TaintSigns> {
  // Lifts come after the nodes, so that one that is opened meanwhile is seen twice, rather than never.
  const nodes = await api.list(paths.nodes(), {}, compactNode, { schema: nodeList });
  const [nodePools, lifts] = await Promise.all([nodePoolsWith(settings.startup.taint, api), ifAllowed(readLifts(api))]);
  const setting = [...nodePools].flatMap(([name, hasTaint]) => (hasTaint ? name : []));
  const closed = nodes.filter((node) => startupTaintOn(node, settings.startup));
  const others = nodes
    .filter(({ labels }) => !nodePools.has(labels['karpenter.sh/nodepool'] ?? ''))
    .sort((a, b) => b.createdAt - a.createdAt);
  const newest = [...Map.groupBy(others, (node) => poolOf(node, settings)).values()].flatMap(([first]) => first ?? []);
  const lifted = new Set(lifts?.map(({ nodeUid }) => nodeUid));
  const arrived = newest.filter(({ uid }) => lifted.has(uid));
  // No Event of a new lifter has expired, and the rollback of the deploy that brought it must be able to remove it.
  const mayHaveExpired = ({ createdAt }: Node) => api.clock.now() - latest(createdAt, installedAt) >= EVENT_LIFE_MS;
  const unknown = newest.filter((node) => !lifted.has(node.uid) && (!lifts || mayHaveExpired(node)));
  const signs = [
    ...(setting.length > 0 ? [`Karpenter sets it in the NodePool ${someOf(setting)}.`] : []),
    ...(closed.length > 0 ? [`It is on ${namesOf(closed)} now.`] : []),
    ...(arrived.length > 0 ? [`The newest node of a pool came with it: ${namesOf(arrived)}.`] : []),
  ];
  const why = lifts ? 'Events last only an hour' : 'this login may not list Events';
  const doubt = `Nothing shows whether the newest node of a pool came with it, since ${why}: ${namesOf(unknown)}.`;
  return { signs, doubts: unknown.length > 0 ? [doubt] : [] };
}
