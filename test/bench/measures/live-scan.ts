import pLimit from 'p-limit';
import type { KubernetesApi } from '../../../lib/kubernetes/api.ts';
import { paths } from '../../../lib/kubernetes/paths.ts';
import { startClusterIn, type Cluster } from '../../lab/cluster/cluster.ts';
import { aDaemonSet } from '../../lab/index.ts';
import { builtCli } from '../rig/built.ts';
import { aimedAt, daemonSetStatus, generatedNode, nodeName, ownedBy, podSpec, podStatus } from '../rig/objects.ts';
import { measured, median, megabytes, seconds, timed, type Measure } from '../rig/timing.ts';

const [NODES, DAEMON_SETS, RUNS] = [1000, 10, 7];
/** With one container, its status and what the API server adds, these make a pod of about 8 KB. */
const SETTINGS = 7;
const annotations = Object.fromEntries(
  Array.from({ length: 6 }, (_, index) => [`checksum.example/config-${index}`, `${index}`.repeat(64)]),
);

async function fill(cluster: Cluster): Promise<void> {
  await Promise.all([cluster.controllerManager.stop(), cluster.scheduler.stop()]);
  cluster.nodes.stop();
  const create = (path: string, body: object) => cluster.api.send({ method: 'POST', path, body });
  const report = (path: string, status: object) =>
    cluster.api.send({ method: 'PATCH', path: `${path}/status`, body: { status } });
  const spec = podSpec('agent', SETTINGS);
  spec.containers.length = 1;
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
        annotations,
        ownerReferences: ownedBy('DaemonSet', name, uid),
      };
      const pod = await create(paths.pods('default'), {
        metadata,
        spec: { ...spec, nodeName: nodeName(index), affinity: aimedAt(node) },
      });
      await report(paths.pod(pod.metadata), podStatus(spec, pod.metadata.uid.slice(0, 8), false));
    }
  });
  for (const { metadata } of owners) await report(paths.daemonSet(metadata), daemonSetStatus(NODES, NODES));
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

  const [bare, scans] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    const download = (path: string) => bareDownload(cluster.api, path);
    bare.push(
      await timed(
        async () => (await download(paths.nodes()), await download(paths.daemonSets()), download(paths.pods())),
      ),
    );
    const scan = await measured(workspace, [...cli, 'scan', '-o', 'json'], env);
    const covered = JSON.parse(scan.output()).daemonSets.reduce((sum, each) => sum + each.covered, 0);
    if (covered !== NODES * DAEMON_SETS) throw new Error('the scan missed pods');
    scans.push(scan);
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
