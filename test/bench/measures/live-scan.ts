import pLimit from 'p-limit';
import type { KubernetesApi } from '../../../lib/kubernetes/api.ts';
import { paths } from '../../../lib/kubernetes/paths.ts';
import { startClusterIn, type Cluster } from '../../lab/cluster/cluster.ts';
import { aDaemonSet } from '../../lab/index.ts';
import { builtCli } from '../rig/built.ts';
import { aimedAt, generatedNode, nodeName, ownedBy, podSpec } from '../rig/objects.ts';
import { measured, median, megabytes, seconds, timed, type Measure } from '../rig/timing.ts';

const [NODES, DAEMON_SETS, RUNS] = [1000, 10, 3];
/** With what the API server adds, this makes a pod of about 8 KB. */
const SETTINGS_PER_CONTAINER = 7;

async function fill(cluster: Cluster): Promise<void> {
  await Promise.all([cluster.controllerManager.stop(), cluster.scheduler.stop()]);
  cluster.nodes.stop();
  const create = (path: string, body: object) => cluster.api.send({ method: 'POST', path, body });
  const spec = podSpec('agent', SETTINGS_PER_CONTAINER);
  const owners = await Promise.all(
    Array.from({ length: DAEMON_SETS }, (_, index) =>
      create(paths.daemonSets('default'), aDaemonSet(`agent-${index}`, spec)),
    ),
  );
  await pLimit(8).map(Array(NODES).keys(), async (index) => {
    const {
      metadata: { name: node, labels },
      ...rest
    } = generatedNode(index);
    await create(paths.nodes(), { ...rest, metadata: { name: node, labels } });
    for (const {
      metadata: { name, uid },
    } of owners) {
      const metadata = {
        name: `${name}-${index}`,
        labels: { app: name },
        ownerReferences: ownedBy('DaemonSet', name, uid),
      };
      await create(paths.pods('default'), {
        metadata,
        spec: { ...spec, nodeName: nodeName(index), affinity: aimedAt(node) },
      });
    }
  });
}

/** Every page over one connection, with nothing parsed and no process to start. Returns the bytes. */
async function bareDownload(api: KubernetesApi, path: string): Promise<number> {
  let [bytes, token] = [0, undefined];
  do {
    const chunks = await (await api.open({ method: 'GET', path, query: { limit: '500', continue: token } })).toArray();
    token = /"continue":"([^"]+)"/.exec(chunks[0].toString())?.[1];
    bytes += chunks.reduce((sum, { length }) => sum + length, 0);
  } while (token);
  return bytes;
}

export const liveScan: Measure = async (workspace) => {
  const [cli, cluster] = await Promise.all([builtCli(workspace), startClusterIn(workspace)]);
  await fill(cluster);
  const env = { KUBECONFIG: cluster.kubeconfig };
  // No kubelet has started these pods, and they should count as settling however long the filling took.
  const config = workspace.write(
    'settings.json',
    JSON.stringify({ version: 1, cluster: 'bench', grace: { unready: '1h', 'status-drift': '1h' } }),
  );

  const [bare, scans] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    const download = (path: string) => bareDownload(cluster.api, path);
    bare.push(
      await timed(
        async () => (await download(paths.nodes()), await download(paths.daemonSets()), download(paths.pods())),
      ),
    );
    scans.push(await measured(workspace, [...cli, 'scan', '--config', config], env));
  }
  const kubectl = await measured(workspace, ['kubectl', 'get', 'nodes,ds,pods', '-A', '-o', 'json'], env);

  const [ms, bareMs, mb] = [
    median(scans.map(({ ms }) => ms)),
    median(bare.map(({ ms }) => ms)),
    Math.max(...scans.map(({ mb }) => mb)),
  ];
  const podKb = (bare[0].result / NODES / DAEMON_SETS / 1000).toFixed(1);
  return [
    {
      measure: `Live \`scan\` of 1,000 nodes and 10,000 pods of ${podKb} KB: time`,
      result: `${seconds(ms)}; kubectl ${seconds(kubectl.ms)}`,
      target: 'a fifth of kubectl',
      met: ms <= kubectl.ms / 5,
    },
    {
      measure: 'The same: memory',
      result: `${megabytes(mb)}; kubectl ${megabytes(kubectl.mb)}`,
      target: 'an eighth of kubectl',
      met: mb <= kubectl.mb / 8,
    },
    {
      measure: 'The same: against a bare paginated download',
      result: `${(ms / bareMs).toFixed(2)} times ${seconds(bareMs)}`,
      target: 'at most 1.5 times',
      met: ms <= 1.5 * bareMs,
    },
  ];
};
