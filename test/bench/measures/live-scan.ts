import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, get } from 'node:https';
import { createGunzip } from 'node:zlib';
import { paths } from '../../../lib/kubernetes/paths.ts';
import { PROTOBUF } from '../../../lib/kubernetes/protobuf/list.ts';
import { startClusterIn } from '../../lab/cluster/cluster.ts';
import type { Credentials } from '../../lab/cluster/control-plane.ts';
import { builtCli } from '../rig/built.ts';
import { DAEMON_SETS, fill, NODES } from '../rig/real-fleet.ts';
import { behindLink } from '../rig/slow-link.ts';
import { measured, median, megabytes, seconds, timed, type Measure, type Row } from '../rig/timing.ts';

/** On loopback the processor sets the time, and its speed varies far more than the tenth that is to be measured. */
const RUNS = { loopback: 21, slowLink: 7 };
const { BENCH_BASELINE } = process.env;
const SLOW_LINK = { megabits: 20, roundTripMs: 50 };

/** Every page of the pods in turn, over one new connection. It decodes nothing, and has no process to start. */
async function bareDownload({ server, certificateAuthority: ca, token }: Credentials): Promise<void> {
  const agent = new Agent({ keepAlive: true, ca });
  const headers = { Authorization: `Bearer ${token}`, Accept: PROTOBUF, 'Accept-Encoding': 'gzip' };
  let next = '';
  do {
    const [response] = await once(
      get(`${server}${paths.pods()}?limit=500&continue=${next}`, { agent, headers }),
      'response',
    );
    const [head] = await response.pipe(createGunzip({ chunkSize: 256 * 1024 })).toArray();
    // The token is JSON in base64, and comes before the items.
    next = /eyJ2Ijoi[\w-]+/.exec(head.toString('latin1', 0, 512))?.[0];
  } while (next);
  agent.destroy();
}

const againstBaseline = (ms: number, baselineMs: number): Row => ({
  measure: 'The same: against 0.2.0',
  result: `${(ms / baselineMs).toFixed(2)} times ${seconds(baselineMs)}`,
  target: 'at most 1.1 times',
  met: ms <= 1.1 * baselineMs,
});

export const liveScan: Measure = async (workspace) => {
  const [cli, cluster] = await Promise.all([builtCli(workspace), startClusterIn(workspace)]);
  await fill(cluster);
  const direct = cluster.credentials.server;
  const slow = await behindLink(workspace, direct, SLOW_LINK);

  async function scanAndKubectl(where: string, server: string): Promise<Row[]> {
    const kubeconfig = readFileSync(cluster.kubeconfig, 'utf8').replace(direct, server);
    const env = { KUBECONFIG: workspace.write('bench.kubeconfig', kubeconfig) };
    async function counted<Result>(work: () => Promise<Result>) {
      const before = slow.bytesReceived();
      return { ...(await work()), bytes: slow.bytesReceived() - before };
    }

    const [downloads, scans, baselines] = [[], [], []];
    async function runBaseline() {
      if (BENCH_BASELINE)
        baselines.push(await measured(workspace, [process.execPath, BENCH_BASELINE, 'scan', '-o', 'json'], env));
    }
    for (let run = 0; run < (server === direct ? RUNS.loopback : RUNS.slowLink); run++) {
      downloads.push(await counted(() => timed(() => bareDownload({ ...cluster.credentials, server }))));
      // The two take turns at going first, in case the API server is still busy after the download.
      if (run % 2 === 1) await runBaseline();
      const scan = await counted(() => measured(workspace, [...cli, 'scan', '-o', 'json'], env));
      const covered = JSON.parse(scan.output()).daemonSets.reduce((sum, each) => sum + each.covered, 0);
      if (covered !== NODES * DAEMON_SETS) throw new Error('the scan missed pods');
      scans.push(scan);
      if (run % 2 === 0) await runBaseline();
    }
    const kubectl = await counted(() =>
      measured(workspace, ['kubectl', 'get', 'nodes,ds,pods', '-A', '-o', 'json'], env),
    );

    const [ms, bareMs] = [scans, downloads].map((runs) => median(runs.map(({ ms }) => ms)));
    const mb = Math.max(...scans.map(({ mb }) => mb));
    const sent = ({ bytes }) => `${(bytes / 1e6).toFixed(1)} MB`;
    const traffic = `${sent(scans[0])}; the download ${sent(downloads[0])}; kubectl ${sent(kubectl)}`;
    return [
      {
        measure: `Live \`scan\` of 1,000 nodes and 10,000 pods, ${where}: against a bare download of the pods`,
        result: `${seconds(ms)}, ${(ms / bareMs).toFixed(2)} times ${seconds(bareMs)}`,
        target: 'at most 1.2 times',
        met: ms <= 1.2 * bareMs,
      },
      ...(BENCH_BASELINE ? [againstBaseline(ms, median(baselines.map(({ ms }) => ms)))] : []),
      { measure: 'The same: memory', result: megabytes(mb), target: 'under 130 MB', met: mb < 130 },
      {
        measure: 'The same: kubectl',
        result: `${seconds(kubectl.ms)} and ${megabytes(kubectl.mb)}`,
        target: 'five times the time of `scan`, and eight times the memory',
        met: ms <= kubectl.ms / 5 && mb <= kubectl.mb / 8,
      },
      ...(server === direct ? [] : [{ measure: 'The same: bytes sent', result: traffic, target: 'none' }]),
    ];
  }

  return [
    ...(await scanAndKubectl('on loopback', direct)),
    ...(await scanAndKubectl(`over ${SLOW_LINK.megabits} Mbit/s and ${SLOW_LINK.roundTripMs} ms`, slow.server)),
  ];
};
