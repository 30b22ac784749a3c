import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export const ROOT = join(import.meta.dirname, '..', '..');
/** For NODE_COMPILE_CACHE. It halves the start of the CLI, and Node checks it against the source. */
export const COMPILE_CACHE = join(ROOT, 'node_modules', '.cache', 'node');

/** Where the CLI runs. In the root it would read a developer's own everynode.yaml. */
export const WITHOUT_SETTINGS = join(ROOT, 'test');

const NOWHERE = '/nonexistent';

/** To replace `process.env` with. HOME is not enough, since `os.homedir()` reads the real environment. */
export const SEALED = {
  HOME: NOWHERE,
  XDG_STATE_HOME: NOWHERE,
  KUBECONFIG: NOWHERE,
  KUBERC: 'off',
  AWS_CONFIG_FILE: NOWHERE,
  AWS_SHARED_CREDENTIALS_FILE: NOWHERE,
  AWS_EC2_METADATA_DISABLED: 'true',
};

/** Runs a program to its end, with none of the caller's clusters or AWS accounts in reach. */
export async function run([program, ...args]: string[], { env = {}, input = '' as string | Buffer, cwd = ROOT } = {}) {
  const sealed = { PATH: process.env.PATH, HOME: NOWHERE, AWS_EC2_METADATA_DISABLED: 'true' };
  const child = spawn(program, args, { cwd, env: { ...sealed, NODE_COMPILE_CACHE: COMPILE_CACHE, ...env } });
  // A program may refuse its arguments and end before it has read its input.
  child.stdin.on('error', () => undefined).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { status, stdout, stderr };
}

export const everynode = (args: string[], options = {}) =>
  run([process.execPath, join(ROOT, 'bin', 'everynode.ts'), ...args], { cwd: WITHOUT_SETTINGS, ...options });
