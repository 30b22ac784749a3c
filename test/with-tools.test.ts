import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { ROOT, run } from './support/run.ts';

// A clone with only the script, on a PATH with only what it needs. The installers are stand-ins that keep a log.
let clone;
const NEEDED = ['bash', 'cmp', 'cp', 'dirname', 'ln', 'mkdir', 'readlink', 'rm', 'sleep'];
const install = (name, script) => writeFileSync(join(clone, 'path', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
const installs = () => readFileSync(join(clone, 'log'), 'utf8').trim().split('\n');
const withTools = (...toolsets) =>
  run([join(clone, 'bin', 'with-tools'), ...toolsets, '--', 'bash', '-c', 'echo result'], {
    env: { PATH: join(clone, 'path'), LOG: join(clone, 'log') },
  });
const installConda = (ending = '') =>
  install('conda', `echo chatter; echo "\${5##*/}" >> "$LOG"; mkdir -p "$5"; ${ending}`);

beforeEach(async () => {
  clone = mkdtempSync(join(tmpdir(), 'everynode clone '));
  cpSync(join(ROOT, 'bin'), join(clone, 'bin'), { recursive: true });
  writeFileSync(join(clone, 'package-lock.json'), '{}');
  mkdirSync(join(clone, 'path'));
  const found = await run(['sh', '-c', 'for name; do command -v "$name"; done', 'sh', ...NEEDED]);
  found.stdout
    .trim()
    .split('\n')
    .forEach((path, index) => symlinkSync(path, join(clone, 'path', NEEDED[index])));
  install('npm', 'echo chatter; echo packages >> "$LOG"; mkdir -p node_modules');
});
afterEach(() => rmSync(clone, { recursive: true }));

test('with no installer, one message says what to install', async () => {
  const { status, stdout, stderr } = await withTools();

  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr.trim().split('\n')).toEqual([expect.stringContaining('Install micromamba')]);
});

test.each(['v24.0.0', 'v25.1.0'])('with Node %s on the PATH, only the toolsets need an installer', async (version) => {
  install('node', `echo ${version}`);

  expect(await withTools()).toMatchObject({ status: 0, stdout: 'result\n' });
  expect(installs()).toEqual(['packages']);
  expect(await withTools('lab')).toMatchObject({ status: 2, stderr: expect.stringContaining('Install micromamba') });
});

test('an older Node on the PATH does not stand in for the pinned one', async () => {
  install('node', 'echo v22.20.0');
  installConda();

  await withTools();

  expect(installs()).toEqual(['node', 'packages']);
});

test('each run installs only what is lacking, and set-up never prints to stdout', async () => {
  installConda();

  expect(await withTools()).toMatchObject({ status: 0, stdout: 'result\n' });
  expect(await withTools('lab')).toMatchObject({ status: 0, stdout: 'result\n' });
  expect(await withTools('lab')).toEqual({ status: 0, stdout: 'result\n', stderr: '' });
  expect(installs()).toEqual(['node', 'packages', 'lab']);
});

test('first runs at the same time install once', async () => {
  installConda();

  const runs = await Promise.all([withTools(), withTools(), withTools()]);

  expect(runs).toMatchObject(Array(3).fill({ status: 0, stdout: 'result\n' }));
  expect(installs()).toEqual(['node', 'packages']);
});

test('an install that failed is done again, and so is one whose pins have changed', async () => {
  installConda('exit 1');
  expect(await withTools()).toMatchObject({ status: 1, stdout: '' });

  installConda();
  await withTools();
  writeFileSync(join(clone, 'package-lock.json'), '{"changed":true}');
  await withTools();

  expect(installs()).toEqual(['node', 'node', 'packages', 'packages']);
});
