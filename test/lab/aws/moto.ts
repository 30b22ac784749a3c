import { fileURLToPath } from 'node:url';
import { freePort, LOOPBACK } from '../ports.ts';
import type { Workspace } from '../workspace.ts';

export const REGION = 'us-east-1';
export const ACCOUNT = '123456789012';
const KEY = 'lab';

export type Moto = Awaited<ReturnType<typeof prepareMoto>>;

/** The address is known before the server starts, so that other work need not wait for it. */
export async function prepareMoto(workspace: Workspace) {
  const port = await freePort();
  // With an IP address here, CloudFormation does not find the template that the CDK has uploaded.
  const endpoint = `http://localhost:${port}`;
  const script = fileURLToPath(new URL('moto_server.py', import.meta.url));
  // -P keeps this folder off Python's module path.
  const command = ['python', '-P', script, '--host', LOOPBACK, '--port', `${port}`];
  const service = workspace.service('moto', { command }, async () => (await fetch(`${endpoint}/moto-api/`)).ok);
  return Object.assign(service, {
    endpoint,
    /** For the constructor of any AWS client. */
    clientConfig: { endpoint, region: REGION, credentials: { accessKeyId: KEY, secretAccessKey: KEY } },
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: endpoint,
      AWS_REGION: REGION,
      AWS_DEFAULT_REGION: REGION,
      AWS_ACCESS_KEY_ID: KEY,
      AWS_SECRET_ACCESS_KEY: KEY,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
  });
}
