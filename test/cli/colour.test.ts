import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { everynode, ROOT, run } from '../support/run.ts';

const DUMP = join(ROOT, 'test', 'fixtures', 'clusters', 'controller-lost-a-node', 'cluster.json');

test.each([
  { story: 'a pipe gets no colour', env: {}, coloured: false },
  { story: 'FORCE_COLOR colours it', env: { FORCE_COLOR: '1' }, coloured: true },
])('$story', async ({ env, coloured }) => {
  const { stdout } = await everynode(['scan', '-f', DUMP], { env });

  expect(stdout).toContain('kube-system/cni');
  expect(stdout.includes('\u001b[')).toBe(coloured);
});

test.each([
  { story: 'a terminal gets colour', env: {}, coloured: true },
  { story: 'NO_COLOR turns it off', env: { NO_COLOR: '1' }, coloured: false },
])('$story', async ({ env, coloured }) => {
  const script = `import { WriteStream } from 'node:tty';
    import { paintFor } from './lib/cli/colour.ts';
    const terminal = Object.assign(process.stdout, { isTTY: true, getColorDepth: WriteStream.prototype.getColorDepth });
    console.log(paintFor(terminal)('ready', 'good'));`;
  const { stdout } = await run([process.execPath, '--input-type=module', '-e', script], {
    env: { TERM: 'xterm', ...env },
  });

  expect(stdout).toBe(coloured ? '\u001b[32mready\u001b[39m\n' : 'ready\n');
});
