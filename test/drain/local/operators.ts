import { InputError } from '../../../lib/base/errors.ts';
import { MINUTE_MS, SECOND_MS } from '../../../lib/base/time.ts';
import { guardingRuns } from '../../../lib/drain/local/exec-liveness.ts';
import { planExec } from '../../../lib/drain/local/exec-plan.ts';
import { PoolExec } from '../../../lib/drain/local/exec.ts';
import { chosenSnapshots } from '../../../lib/drain/local/nodes.ts';
import { drainPool } from '../../../lib/drain/local/pool.ts';
import { undrainPool } from '../../../lib/drain/local/undrain.ts';
import { hasStatus, UnreachableError } from '../../../lib/kubernetes/errors.ts';
import { settingsWith } from '../../builders/model.ts';
import { ToyPool } from './toy-pool.ts';

const NEVER = new Promise(() => undefined);
const settings = settingsWith();

/** One process of the CLI. Once it is killed, nothing that it waits for ever happens. */
class Cli {
  said = [];
  status;
  isKilled = false;
  /** It cannot reach the cluster between these times. */
  outage = { from: 0, until: 0 };
  interruption = new AbortController();

  constructor(pool, hostName, flags) {
    const [pid, say] = [pool.spawn(hostName), (line) => void this.said.push(line)];
    const sleep = (ms, signal?) => pool.sleep(ms, signal).then(() => (this.isKilled ? NEVER : undefined));
    const travel = async () => {
      await sleep(pool.latencyMs());
      if (pool.now < this.outage.until) throw new UnreachableError('connection refused');
    };
    // An outage can come after a write has taken effect, and before its answer.
    const send = async (request) => {
      await travel();
      const answer = JSON.stringify(pool.answer(request));
      await travel();
      return JSON.parse(answer);
    };
    const api = {
      send,
      clock: { now: () => pool.now },
      find: (path) =>
        send({ method: 'GET', path }).catch((error) => (hasStatus(error, 404) ? undefined : Promise.reject(error))),
      list: async (path, query, compact) =>
        (await send({ method: 'GET', path, query })).flatMap((item) => compact(item) ?? []),
    };
    const isRunning = (other) => pool.processes.get(other) === hostName;
    const host = { name: hostName, pid, isRunning, now: () => pool.now, sleep };
    this.run = {
      api,
      host,
      choice: flags,
      report: { isVerbose: flags.verbose, progress: say, result: say, live: () => undefined },
      timeoutMs: flags.timeout ?? 2 * MINUTE_MS,
      interrupted: this.interruption.signal,
    };
    this.exit = () => pool.processes.delete(pid);
  }

  kill() {
    this.isKilled = true;
    this.exit();
  }

  get output() {
    return this.said.join('\n');
  }
}

/** The toy pool, and the people who run the real `drain` and `undrain` against it. */
export class OperatedPool extends ToyPool {
  /** The host of each live process, by its ID. */
  processes = new Map();
  commands = [];
  latencyMs = () => 10;
  /** What the command does for a node. It returns why it failed, if it did. */
  command = () => this.sleep(20 * SECOND_MS);
  onCommand = () => undefined;
  onExit = () => undefined;
  #pids = 0;

  static async of(...names) {
    const pool = new this(names);
    await pool.pass(MINUTE_MS);
    return pool;
  }

  get ranOn() {
    return this.commands.map(({ name }) => name).join('');
  }

  spawn(host) {
    this.processes.set(++this.#pids, host);
    return this.#pids;
  }

  exec({ command = 'upgrade', ...flags } = {}) {
    return this.#start(flags, async (cli, names, options) => {
      const plan = await planExec(cli.run, names, command, options);
      await flags.beforeStart?.();
      return new PoolExec(plan, options, cli.run, async (_, name) => this.#prepare(cli, name)).carryOut(
        options.parallel,
      );
    });
  }

  drain(name, flags = {}) {
    return this.#start({ names: [name], ...flags }, async ({ run }, names, options) =>
      drainPool(await chosenSnapshots(run.api, names, options), options, 1, guardingRuns(run)),
    );
  }

  undrain(name, flags = {}) {
    return this.#start({ names: [name], ...flags }, async ({ run }, names, options) =>
      undrainPool(await chosenSnapshots(run.api, names, options), options, guardingRuns(run)),
    );
  }

  async ended(cli) {
    await this.until(() => cli.status !== undefined);
    return cli;
  }

  #start({ names = [], host = 'laptop', ...flags }, work) {
    const cli = new Cli(this, host, flags);
    const selector = names.length === 0 ? 'pool=batch' : undefined;
    const options = { owner: 'operator', settings, keep: [], allowLoss: [], parallel: 1, selector, ...flags };
    const refused = (error) => {
      if (!(error instanceof InputError || error instanceof UnreachableError)) throw error;
      cli.said.push(error.message);
      return 2;
    };
    void work(cli, names, options)
      .then((isDone) => (isDone ? 0 : 1), refused)
      .then((status) => {
        cli.status = status;
        cli.exit();
        this.onExit(cli);
      });
    return cli;
  }

  /** Like a real child process, a command goes on when its CLI is killed. */
  #prepare(cli, name) {
    const [pid, exit] = [this.spawn(cli.run.host.name), cli.exit];
    const end = async () => this.processes.delete(pid);
    let hasBegun = false;
    cli.exit = () => exit() && !hasBegun && end();
    const run = async () => {
      hasBegun = true;
      const command = { name, uid: this.nodes.get(name)?.metadata.uid, isRunning: true, cli };
      this.onCommand(command);
      this.commands.push(command);
      const failure = await this.command(name);
      Object.assign(command, { isRunning: false, hasSucceeded: failure === undefined });
      await end();
      return cli.isKilled ? NEVER : failure;
    };
    return { pid, run, cancel: end };
  }
}
