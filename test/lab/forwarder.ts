import { join } from 'node:path';
import { bundle } from '../../infra/bundle.ts';
import { freePort, LOOPBACK } from './ports.ts';
import type { Environment, Service } from './process.ts';
import type { Workspace } from './workspace.ts';

/** The built forwarder, not yet started. `url` is where it serves /healthz, /readyz and /metrics. */
export async function prepareForwarder(workspace: Workspace, env: Environment): Promise<Service & { url: string }> {
  const folder = workspace.path('forwarder');
  bundle('forwarder', folder);
  const port = await freePort();
  const url = `http://${LOOPBACK}:${port}`;
  const launch = {
    command: [process.execPath, join(folder, 'index.mjs')],
    env: { ...env, EVERYNODE_HTTP_HOST: LOOPBACK, EVERYNODE_HTTP_PORT: `${port}` },
  };
  const service = workspace.service('forwarder', launch, async () => (await fetch(`${url}/readyz`)).ok);
  return Object.assign(service, { url });
}
