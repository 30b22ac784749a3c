import { unconditional } from '../../lib/base/permit.ts';
import { judge } from '../../lib/coverage/judge.ts';
import { findingFormat, findingKey } from '../../lib/findings/record.ts';
import { hint, hintSchema } from '../../lib/messaging/hints.ts';
import { jobSchema } from '../../lib/messaging/jobs.ts';
import { Announcer } from '../../lib/messaging/outbox.ts';
import { evaluate } from '../../lib/pipeline/evaluate.ts';
import { remediate } from '../../lib/pipeline/remediate.ts';
import { Attempts } from '../../lib/remedies/engine/attempts.ts';
import { policyOf } from '../../lib/remedies/index.ts';
import { Controls } from '../../lib/safety/controls.ts';
import { unknownMachines } from '../../lib/safety/machine.ts';
import { Collection } from '../../lib/store/collection.ts';
import { MemoryTable } from '../../lib/store/memory-table.ts';
import { aView, NOW, settingsWith } from '../builders/model.ts';

const quiet = { info() {}, warn() {}, error() {} };
const overTheWire = (value) => JSON.parse(JSON.stringify(value));

/** The real pipeline in memory, on a clock that the test moves, for the orderings that a lab cannot be made to show. */
export class World {
  now = NOW;
  view = aView();
  table = new MemoryTable();
  busIsDown = false;
  events = [];
  /** The messages not yet delivered. */
  queued = [];
  /** The writes that reached the cluster, each with the remedy whose credentials made it. */
  changes = [];
  onChange = () => undefined;
  ports;

  constructor(settings = {}) {
    const queue = (name) => ({
      send: async (messages) => {
        for (const { message, delayMs } of messages) {
          this.queued.push({ queue: name, body: overTheWire(message), dueAt: this.now + Math.max(0, delayMs) });
        }
      },
    });
    const publish = async (events) => {
      if (this.busIsDown) return events.map((event) => ({ event, reason: 'the bus is down', retryable: true }));
      this.events.push(...overTheWire(events));
      return [];
    };
    const send = (remedy, permit) => async (request) => {
      await permit();
      await this.onChange(request);
      this.changes.push({ remedy, ...request });
    };
    this.ports = {
      settings: settingsWith({ mode: 'enforce', ...settings }),
      cluster: {
        readFleet: async () => this.view,
        readDaemonSets: async (ids) => {
          const daemonSets = this.view.daemonSets.filter(({ id }) => ids.includes(id));
          const pods = this.view.pods.filter(({ owner }) => daemonSets.some(({ uid }) => uid === owner?.uid));
          return { ...this.view, daemonSets, pods };
        },
        readNodes: async (onlyNodes, comparing = []) => ({
          ...this.view,
          onlyNodes,
          allNodes: comparing.length > 0 ? this.view.nodes : undefined,
          nodes: this.view.nodes.filter(({ name }) => onlyNodes.includes(name)),
        }),
      },
      table: this.table,
      announcer: new Announcer({ publish }, 'everynode.test', 'test'),
      hints: queue('hints'),
      jobs: queue('jobs'),
      recentFleet: async () => judge(this.view, this.ports.settings, this.now),
      machines: unknownMachines,
      policyOf: (remedy, daemonSetId) => policyOf(remedy, this.ports.settings, daemonSetId),
      clientsFor: async ({ name }, permit = unconditional) => ({ api: { send: send(name, permit) } }),
      actor: 'everynode',
      log: quiet,
      meter: { swept() {}, heardForwarder() {} },
      now: () => this.now,
    };
  }

  set(fields) {
    this.view = { ...this.view, ...fields };
  }

  hint(...nodes) {
    const hints = nodes.map((node) => hint('forwarder', 'test', 'Node Changed', { node, changed: [] }));
    return evaluate(hints, this.ports);
  }

  sweep() {
    return evaluate([hint('evaluate', 'test', 'Sweep Due', {})], this.ports);
  }

  deliver({ queue, body }) {
    return queue === 'jobs'
      ? remediate(jobSchema.parse(body), this.ports)
      : evaluate([hintSchema.parse(body)], this.ports);
  }

  /** Moves the clock on, delivering each message when it is due. */
  async pass(ms) {
    const end = this.now + ms;
    for (let delivered = 0; this.queued.sort((a, b) => a.dueAt - b.dueAt)[0]?.dueAt <= end; delivered++) {
      if (delivered > 10_000) throw new Error('a chain of messages does not end');
      const message = this.queued.shift();
      this.now = Math.max(this.now, message.dueAt);
      await this.deliver(message);
    }
    this.now = end;
  }

  record(id) {
    return new Collection(this.table, findingFormat).get(findingKey(id));
  }

  attempts(id) {
    return new Attempts(this.table).of(id);
  }

  eventTypes(prefix = '') {
    return this.events.map((event) => event['detail-type']).filter((type) => type.startsWith(prefix));
  }
}

/** Starts a pause or a silence now. */
export const impose = (world, control) =>
  new Controls(world.table).impose({ id: 'control', by: 'sam', reason: 'a freeze', since: world.now, ...control });
