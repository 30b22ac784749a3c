import { compactLift } from '../../lib/kubernetes/compact/event.ts';
import { paths } from '../../lib/kubernetes/paths.ts';
import { daemonSetManifest, type NodeOptions, type PodOptions } from '../builders/manifests.ts';
import { taint, type KubeObject } from '../builders/parts.ts';
import { eventually, freePort, type Cluster } from '../lab/index.ts';
import { CLI } from '../lab/lab.ts';
import { LOOPBACK } from '../lab/ports.ts';

export const STARTING = taint('everynode/starting');

export const anAwaitedDaemon = (name: string, options: PodOptions = {}) =>
  daemonSetManifest(name, { tolerations: [{ key: STARTING.key, operator: 'Exists' }], ...options });

export const isClosed = (node: KubeObject): boolean =>
  node.spec.taints?.some(({ key }: KubeObject) => key === STARTING.key) ?? false;

/** `everynode startup` under the lifter's own account, not yet started. */
export async function prepareLifter(cluster: Cluster, settingsFile: string, name = 'lifter') {
  const [{ kubeconfig }, port] = await Promise.all([cluster.identity('everynode', 'lifter'), freePort()]);
  const get = (path: string) => fetch(`http://${LOOPBACK}:${port}${path}`);
  const command = [...CLI, 'startup', '--config', settingsFile, `--port=${port}`];
  const isReady = async () => (await get('/readyz')).ok;
  const service = cluster.workspace.service(name, { command, env: { KUBECONFIG: kubeconfig } }, isReady);
  return Object.assign(service, { isReady, metrics: async () => (await get('/metrics')).text() });
}

/** Nodes that join with the startup taint, and whose pods stay unready until the test lets them serve. */
export function newNodesOf(cluster: Cluster, startupTaint = STARTING) {
  const read = (name: string) => cluster.api.get<KubeObject>(paths.node(name));
  const eventsOn = (name: string) =>
    cluster.api.list(
      paths.events(),
      { fieldSelector: `involvedObject.name=${name},source=everynode` },
      (event: KubeObject) => event,
    );

  return {
    read,
    eventsOn,
    /** Gives the function that lets its daemons serve. */
    async join(name: string, { taints = [], ...options }: NodeOptions = {}): Promise<() => void> {
      const isDaemonHere = ({ spec, metadata }: KubeObject) =>
        spec.nodeName === name && metadata.ownerReferences?.[0].kind === 'DaemonSet';
      const letServe = cluster.nodes.misbehave(isDaemonHere, 'not-ready');
      await cluster.nodes.add(name, { ...options, taints: [startupTaint, ...taints] });
      return letServe;
    },
    opened: (name: string) => eventually(`${name} is open`, () => read(name).then((node) => !isClosed(node) && node)),
    /** Who opened it, and without which daemons. */
    liftOf: (name: string) =>
      eventually(`${name} has the Event of its lift`, async () =>
        (await eventsOn(name)).map(compactLift).find(Boolean),
      ),
    told: (name: string, reason: string) =>
      eventually(`${name} has the Event ${reason}`, async () =>
        (await eventsOn(name)).find((each) => each.reason === reason),
      ),
  };
}
