import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND_MS } from '../../../lib/base/time.ts';
import { serveManifests } from '../../../lib/install/manifests/serve.ts';
import { identityOf } from '../../lab/cluster/cluster.ts';
import { eventually, freePort } from '../../lab/index.ts';
import { LOOPBACK } from '../../lab/ports.ts';
import type { Workspace } from '../../lab/workspace.ts';
import { serveFleet } from './fleet-server.ts';
import { GeneratedFleet, LARGEST } from './fleet.ts';
import { cpuMsOf, megabytes, type Row } from './timing.ts';

export const PATIENCE = { timeoutMs: 900_000 };

const deployment = serveManifests({ image: 'any', bundle: Buffer.of() }).find(({ kind }) => kind === 'Deployment');
const [container] = deployment.spec.template.spec.containers;

export const underTarget = (measure: string, mb: number): Row => ({
  measure,
  result: megabytes(mb),
  target: 'under 250 MB',
  met: mb < 250,
});

export interface Cost {
  cpuMs: number;
  bytes: number;
}

export const costs = (each: (kind: keyof Cost) => number): Cost => ({ cpuMs: each('cpuMs'), bytes: each('bytes') });

/** Starts `serve` with its default flags, under Node as its pod sets that up, and waits for its first scan. */
export async function startServe(workspace: Workspace, [node, launcher]: string[]) {
  const fleet = new GeneratedFleet(LARGEST);
  const { credentials, watches, traffic } = await serveFleet(workspace, fleet);
  const port = await freePort();
  const nodeFlags = container.command.slice(1, container.command.indexOf('--eval'));
  const env = {
    ...Object.fromEntries(container.env.map(({ name, value }) => [name, value])),
    KUBECONFIG: identityOf(workspace, `serve-${port}`, credentials).kubeconfig,
  };
  const child = workspace.spawn({ command: [node, ...nodeFlags, launcher, 'serve', `--port=${port}`], env });
  for (const stream of [child.stdout, child.stderr]) stream.resume();

  // On a slow machine a scan outlasts the keep-alive time, and unlike a browser, `fetch` does not try again.
  const headers = { Connection: 'close' };
  const get = async (path: string) => (await fetch(`http://${LOOPBACK}:${port}${path}`, { headers })).text();
  // Once a second, since the answers count towards its processor time.
  const metric = async (name: string) =>
    new RegExp(`^${name}.* (\\d+)$`, 'm').exec(await sleep(SECOND_MS).then(() => get('/metrics')))?.[1];
  const covers = (nodes: number) =>
    eventually(
      `${nodes} nodes are covered`,
      async () => (await metric('everynode_nodes_covered')) === `${nodes}`,
      PATIENCE,
    );
  const spent = (): Cost => ({ cpuMs: cpuMsOf(child.pid), bytes: traffic() });
  async function costOf(work: () => Promise<unknown>): Promise<Cost> {
    const before = spent();
    await work();
    const after = spent();
    return costs((kind) => after[kind] - before[kind]);
  }
  async function send(resource: string, type: string, object: object) {
    await eventually(`it watches ${resource}`, () => watches.get(resource).isOpen());
    watches.get(resource).send(type, object);
  }
  await covers(LARGEST.nodes);
  return { child, fleet, send, get, metric, covers, costOf };
}
