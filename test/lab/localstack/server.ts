import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv, promisify } from 'node:util';
import { ROOT } from '../../support/run.ts';
import { LOOPBACK } from '../ports.ts';
import type { Launch, Service } from '../process.ts';
import type { Workspace } from '../workspace.ts';

const HERE = join(ROOT, 'test/lab/localstack');

const fromPypi = (workspace: Workspace, port: number): Launch => ({
  command: [join(ROOT, '.tools/localstack/bin/python'), '-m', 'localstack.runtime.main'],
  env: {
    ...parseEnv(readFileSync(join(HERE, 'settings.env'), 'utf8')),
    GATEWAY_LISTEN: `${LOOPBACK}:${port}`,
    LOCALSTACK_HOST: `localhost:${port}`,
    FILESYSTEM_ROOT: workspace.path('localstack'),
    AWS_EC2_METADATA_DISABLED: 'true',
    // It would otherwise look for a Docker daemon, and for Docker's bridge when the lab is in a container.
    OVERRIDE_IN_DOCKER: '0',
    DOCKER_CMD: 'false',
  },
});

function fromCompose(workspace: Workspace, port: number): Launch {
  const compose = ['docker', 'compose', '--file', join(HERE, 'compose.yaml')];
  // Docker finds its daemon and its plugins through these.
  const { HOME, DOCKER_HOST, DOCKER_CONTEXT, DOCKER_CONFIG } = process.env;
  const env = { HOME, DOCKER_HOST, DOCKER_CONTEXT, DOCKER_CONFIG, LOCALSTACK_PORT: `${port}` };
  // A container outlives the command that started it.
  workspace.onClose(() => promisify(execFile)('docker', [...compose.slice(1), 'down']));
  return { command: [...compose, 'up', '--force-recreate'], env };
}

/** A LocalStack with no state, not yet started. */
export function prepareServer(workspace: Workspace, port: number, source: string): Service {
  const launch = { pypi: fromPypi, docker: fromCompose }[source];
  if (!launch) throw new Error(`LAB_LOCALSTACK is "${source}", and must be pypi or docker`);
  const isReady = async () => (await fetch(`http://${LOOPBACK}:${port}/_localstack/health`)).ok;
  return workspace.service('localstack', launch(workspace, port), isReady);
}
