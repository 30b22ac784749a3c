import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import manifest from '../../package.json' with { type: 'json' };
import { ROOT } from '../support/run.ts';

export const INSTALL_PATIENCE_MS = 15 * 60_000;

// With the caller's environment, which says where npm's registry is, but without what `npm run` says of this project.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|config_(local_)?prefix)/.test(name)),
);
const inFolder = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

/** The files as they are now, committed or not. Two builds in the checkout itself would delete each other's work. */
async function copyCheckout(folder: string) {
  const files = await inFolder(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0').filter((file) => file && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), join(folder, file));
  }
}

/** A copy that shares the npm packages. */
export async function checkoutIn(folder: string) {
  await copyCheckout(folder);
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
}

export async function tarball(folder: string) {
  await checkoutIn(folder);
  await inFolder(folder, 'npm', 'pack');
  return join(folder, `everynode-${manifest.version}.tgz`);
}

export async function gitUrl(folder: string) {
  await copyCheckout(folder);
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
  for (const command of ['init -q', 'add .', 'commit -qm test']) {
    await inFolder(folder, 'git', ...author, ...command.split(' '));
  }
  return `git+file://${folder}`;
}

/** As the only dependency of a new project. */
export async function install(source: string, project: string) {
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{}');
  await inFolder(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source);
}
