import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { eventually } from './eventually.ts';

export type Environment = Record<string, string | undefined>;

export interface Launch {
  command: string[];
  env?: Environment;
  cwd?: string;
  /** Opens a channel to a Node program, for `child.send`. */
  ipc?: boolean;
}

// Descriptor 3 is a pipe that only the parent holds open. However the parent ends, SIGKILL included, the read returns
// and the child's own process group is killed. No signal handler can promise that.
const TETHER = '(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';
const TAIL_LINES = 25;
const START_PATIENCE_MS = 120_000;

export function spawnTethered({ command, env, cwd, ipc }: Launch, output: number | 'pipe'): ChildProcess {
  const child = spawn('/bin/sh', ['-c', TETHER, 'lab', ...command], {
    env,
    cwd,
    detached: true,
    stdio: ['ignore', output, output, 'pipe', ...(ipc ? (['ipc'] as const) : [])],
  });
  const tether = child.stdio[3]?.on('error', () => undefined);
  return child.on('exit', () => tether?.destroy());
}

/** A server that writes to a log file, and can be stopped and started again. */
export class Service {
  readonly name: string;
  readonly logFile: string;
  readonly #launch: Launch;
  readonly #isReady: () => unknown;
  #running: { child: ChildProcess; ended: Promise<void> } | undefined;

  constructor(name: string, logFile: string, launch: Launch, isReady: () => unknown) {
    this.name = name;
    this.logFile = logFile;
    this.#launch = launch;
    this.#isReady = isReady;
  }

  get pid(): number | undefined {
    return this.#running?.child.pid;
  }

  log(): string {
    return readFileSync(this.logFile, 'utf8');
  }

  /** Resolves once it is ready. */
  async start(): Promise<void> {
    if (this.#running) return;
    const signal = this.#spawn();
    try {
      await eventually(`${this.name} is ready`, this.#isReady, { signal, timeoutMs: START_PATIENCE_MS });
    } catch (error) {
      const tail = this.log().trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
      await this.stop();
      throw new Error(`${this.name} did not start: ${(error as Error).message}\nIts log ends:\n${tail}`, {
        cause: error,
      });
    }
  }

  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    this.#running?.child.kill(signal);
    await this.#running?.ended;
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  #spawn(): AbortSignal {
    const log = openSync(this.logFile, 'a');
    const child = spawnTethered(this.#launch, log);
    closeSync(log);
    const exit = new AbortController();
    const ended = new Promise<void>((resolve) => {
      child.on('exit', (status, signal) => {
        this.#running = undefined;
        exit.abort(new Error(`it ended with ${signal ?? `status ${status}`}`));
        resolve();
      });
    });
    this.#running = { child, ended };
    return exit.signal;
  }
}
