import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../support/run.ts';
import { eventually } from '../eventually.ts';
import type { Launch, Service } from '../process.ts';
import type { Workspace } from '../workspace.ts';
import { connect, type Addresses } from './network.ts';
import { PROGRAMS } from './tools.ts';

/** A program that runs on a machine. `stop` sends SIGTERM, as systemd would, and waits for its end. */
export interface Daemon {
  start(): Promise<void>;
  stop(): Promise<void>;
  restart(): Promise<void>;
  log(): string;
}

const CGROUPS = '/sys/fs/cgroup';
const NAMESPACES = ['--net', '--mount', '--uts', '--ipc', '--cgroup'];
const BOOT = join(ROOT, 'test/lab/nodes/boot');
const JOIN_CGROUP = `for each in ${CGROUPS}/*/"$0"; do echo $$ >"$each/cgroup.procs" || exit; done; exec "$@"`;
// Services hold their launch, while the process whose namespaces they enter changes at each boot.
const ENTER = `pid=$(cat "$0"); exec nsenter --target "$pid" ${NAMESPACES.join(' ')} --pid="/proc/$pid/ns/pid_for_children" "$@"`;

const env = { PATH: `${PROGRAMS}:${process.env.PATH}:/usr/sbin:/sbin`, CONTAINERD_NAMESPACE: 'k8s.io' };

/** Namespaces and cgroups that stand in for a machine. */
export class Machine {
  readonly name: string;
  /** Its `lib` and `log` are the machine's /var/lib and /var/log. */
  readonly folder: string;
  readonly #workspace: Workspace;
  readonly #addresses: Addresses;
  readonly #cgroup: string;
  readonly #init: Service;
  readonly #services: Service[] = [];

  constructor(workspace: Workspace, name: string, addresses: Addresses) {
    this.name = name;
    this.folder = workspace.path(`node-${name}`);
    this.#workspace = workspace;
    this.#addresses = addresses;
    this.#cgroup = `${process.env.LAB_CGROUP}/node-${name}`;
    mkdirSync(this.folder);
    for (const each of ['lib', 'log']) mkdirSync(join(this.folder, each));
    for (const each of readdirSync(CGROUPS))
      mkdirSync(join(CGROUPS, each, this.#cgroup, 'system'), { recursive: true });

    const unshare = ['unshare', ...NAMESPACES, '--pid', '--fork', '--kill-child', '--mount-proc'];
    const command = ['sh', '-c', JOIN_CGROUP, this.#cgroup, ...unshare, BOOT, name, this.folder];
    const hasBooted = () => existsSync(`/proc/${this.#init.pid}/root/run/booted`);
    this.#init = workspace.service(`${name}-boot`, { command, env }, hasBooted);
  }

  async powerOn(): Promise<void> {
    await this.#init.start();
    this.write('pid', `${this.#init.pid}`);
    await connect(this.#workspace, this.#init.pid!, this.#addresses);
  }

  /** Every process on it ends at once. Its disk stays. */
  async powerOff(): Promise<void> {
    await this.#init.stop();
    await eventually(`${this.name} is off`, () => this.#services.every(({ pid }) => pid === undefined));
  }

  /** Writes a file in its folder, and gives a path that holds both on the machine and off it. */
  write(name: string, content: string | object): string {
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    return this.#workspace.write(`node-${this.name}/${name}`, text);
  }

  /** The stdout of a command that has to succeed. */
  exec(...command: string[]): Promise<string> {
    return this.#workspace.output(this.#inside(command));
  }

  daemon(command: string[], isReady: () => unknown): Daemon {
    const [program] = command;
    const pidFile = `/run/${program}.pid`;
    const launch = this.#inside(['sh', '-c', 'echo $$ >"$0"; exec "$@"', pidFile, ...command]);
    const service = this.#workspace.service(`${this.name}-${program}`, launch, isReady);
    this.#services.push(service);

    const start = () => service.start();
    const stop = async () => {
      if (service.pid === undefined) return;
      // The service's own process is nsenter, which passes no signal on.
      await this.exec('sh', '-c', 'kill "$(cat "$0")"', pidFile);
      await eventually(`${service.name} has ended`, () => service.pid === undefined);
    };
    return { start, stop, restart: () => stop().then(start), log: () => service.log() };
  }

  #inside(command: string[]): Launch {
    const enter = ['sh', '-c', ENTER, join(this.folder, 'pid')];
    return { command: ['sh', '-c', JOIN_CGROUP, `${this.#cgroup}/system`, ...enter, ...command], env };
  }
}
