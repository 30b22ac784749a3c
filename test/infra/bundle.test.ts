import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, test } from '@jest/globals';
import { bundle } from '../../infra/bundle.ts';
import { Workspace } from '../lab/workspace.ts';

const workspace = new Workspace();
afterAll(() => workspace.close());

test("a bundle loads node:http without Node's own undici", async () => {
  const folder = workspace.path('forwarder');
  bundle('forwarder', folder);
  const probe = workspace.write('probe.cjs', "process.on('exit', () => console.log(process.moduleLoadList.join()));");
  const args = ['--require', probe, join(folder, 'index.mjs')];
  // Without its variables the forwarder stops as soon as it has loaded.
  const { code, stdout } = await promisify(execFile)(process.execPath, args, { env: workspace.env }).catch(
    (end) => end,
  );

  expect(code).toBe(2);
  expect(stdout).toContain('_http_client');
  expect(stdout).not.toContain('undici');
});
