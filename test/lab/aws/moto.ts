import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ROOT } from '../../support/run.ts';
import { freePort, LOOPBACK } from '../ports.ts';
import type { Service } from '../process.ts';
import type { Workspace } from '../workspace.ts';

export const REGION = 'us-east-1';
export const ACCOUNT = process.env.LAB_LOCALSTACK ? '000000000000' : '123456789012';
/** What the emulator's SQS stamps on each message as its sender. */
export const SENDER = process.env.LAB_LOCALSTACK ? ACCOUNT : 'AIDAIT2UOQQY3AUEKVGXU';
const KEY = 'lab';

export interface Moto extends Service, ReturnType<typeof addressOf> {
  /** Takes out of a template's file what this emulator cannot create, and sees to it in another way. */
  withhold?(file: string): Promise<void>;
}

export function addressOf(port: number) {
  // With an IP address here, CloudFormation does not find the template that the CDK has uploaded.
  const endpoint = `http://localhost:${port}`;
  return {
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
  };
}

/** The address is known before the server starts, so that other work need not wait for it. */
export async function prepareMoto(workspace: Workspace): Promise<Moto> {
  const port = await freePort();
  const address = addressOf(port);
  const script = fileURLToPath(new URL('moto_server.py', import.meta.url));
  // -P keeps this folder off Python's module path.
  const command = [join(ROOT, '.tools/lab/bin/python'), '-P', script, '--host', LOOPBACK, '--port', `${port}`];
  const isReady = async () => (await fetch(`${address.endpoint}/moto-api/`)).ok;
  return Object.assign(workspace.service('moto', { command }, isReady), address);
}
