import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Environment, type Launch, Service, spawnTethered } from './process.ts';

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

// The second attempt is for a child that was still writing during the first.
const JANITOR = 'read -r _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }';

/** A temporary folder and everything that runs in it. All of it goes with `close`, or with this process. */
export class Workspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'everynode-lab-'));
  /** Nothing else is inherited, so no child can find the developer's own cluster or AWS account. */
  readonly env: Environment = { PATH: process.env.PATH, HOME: this.folder, TMPDIR: this.folder };
  readonly #cleanups: (() => unknown)[] = [];
  #closed = false;

  constructor() {
    if (process.env.LAB_KEEP_FILES) {
      process.stderr.write(`The lab keeps its files in ${this.folder}\n`);
      return;
    }
    const janitor = spawn('/bin/sh', ['-c', JANITOR, 'lab', this.folder], {
      env: this.env,
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const swept = once(janitor, 'exit');
    this.onClose(() => (janitor.stdin.end(), swept));
  }

  /** Builds something in a new workspace, and leaves nothing behind if that fails. */
  static async build<Built>(build: (workspace: Workspace) => Promise<Built>): Promise<Built> {
    const workspace = new Workspace();
    try {
      return await build(workspace);
    } catch (error) {
      await workspace.close();
      throw error;
    }
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  write(name: string, content: string): string {
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Cleanups run last to first. Throws once closed, which ends a start-up whose other half has failed. */
  onClose(cleanup: () => unknown): void {
    if (!this.#closed) return void this.#cleanups.push(cleanup);
    cleanup();
    throw new Error('the lab has been stopped');
  }

  service(name: string, launch: Launch, isReady: () => unknown): Service {
    const service = new Service(name, this.path(`${name}.log`), this.#confined(launch), isReady);
    this.onClose(() => service.stop());
    return service;
  }

  /** The caller must read the child's stdout and stderr. */
  spawn(launch: Launch): ChildProcess {
    const child = spawnTethered(this.#confined(launch), 'pipe');
    const ended = once(child, 'exit');
    this.onClose(() => (child.kill('SIGKILL'), ended));
    return child;
  }

  /** Runs a command to its end, whatever its status. */
  async run(launch: Launch): Promise<Outcome> {
    const child = this.spawn(launch);
    const [stdout, stderr] = await Promise.all([text(child.stdout!), text(child.stderr!), once(child, 'exit')]);
    return { status: child.exitCode, stdout, stderr };
  }

  /** The stdout of a command that has to succeed. */
  async output(launch: Launch): Promise<string> {
    const { status, stdout, stderr } = await this.run(launch);
    if (status !== 0) throw new Error(`${launch.command.join(' ')} ended with status ${status}:\n${stderr}${stdout}`);
    return stdout;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
  }

  #confined(launch: Launch): Launch {
    return { cwd: this.folder, ...launch, env: { ...this.env, ...launch.env } };
  }
}
