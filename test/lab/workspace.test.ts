import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { eventually } from './eventually.ts';
import { freePort } from './ports.ts';
import { Workspace } from './workspace.ts';

// Before any workspace is made, since that is when it reads the environment.
Object.assign(process.env, { KUBECONFIG: '/production', AWS_PROFILE: 'production' });

let workspace;
beforeEach(() => void (workspace = new Workspace()));
afterEach(() => workspace.close());

// The server is a grandchild that ignores every signal that can be ignored.
const ownerOfServerOn = (port) => `
  import { Workspace } from '${new URL('workspace.ts', import.meta.url)}';
  const server = "process.on('SIGTERM', () => {}); http.createServer((_, r) => r.end()).listen(${port}, '127.0.0.1')";
  const workspace = new Workspace();
  const command = ['sh', '-c', 'node -e "$0"; true', server];
  await workspace.service('server', { command }, () => fetch('http://127.0.0.1:${port}')).start();
  process.on('SIGUSR2', () => { throw new Error('a crash'); });
  process.stdout.write(workspace.folder);
`;

const answers = (port) => fetch(`http://127.0.0.1:${port}`).then(Boolean, () => false);

test.each([
  { story: 'Ctrl-C', signal: 'SIGINT' },
  { story: 'a crash', signal: 'SIGUSR2' },
  { story: 'SIGKILL', signal: 'SIGKILL' },
])('no process and no file outlives $story of its owner', async ({ signal }) => {
  const port = await freePort();
  const env = { PATH: process.env.PATH };
  const owner = spawn('node', ['--input-type=module', '-e', ownerOfServerOn(port)], { env });
  const folder = String(await once(owner.stdout, 'data'));
  expect([await answers(port), existsSync(folder)]).toEqual([true, true]);

  owner.kill(signal);

  await eventually('the server is gone', async () => !(await answers(port)));
  await eventually('the folder is gone', () => !existsSync(folder));
});

test("a child cannot see the developer's cluster or AWS account", async () => {
  const env = await workspace.output({ command: ['env'] });

  expect(env).not.toContain('production');
  expect(env).toContain(`HOME=${workspace.folder}`);
});

test('a server that fails to start is reported with the end of its log', async () => {
  const broken = workspace.service('broken', { command: ['sh', '-c', 'echo no such flag; exit 3'] }, () => false);

  await expect(broken.start()).rejects.toThrow(/broken did not start: it ended with status 3\n.*\nno such flag/);
});
