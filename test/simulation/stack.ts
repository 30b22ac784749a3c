import { MINUTE_MS, SECOND_MS, timestamp } from '../../lib/base/time.ts';
import { judge } from '../../lib/coverage/judge.ts';
import { findingEventTypes } from '../../lib/findings/event-schemas.ts';
import { Fingerprints } from '../../lib/forwarder/change-detector.ts';
import { daemonPods, daemonSets, nodes } from '../../lib/forwarder/kinds.ts';
import { LiveCluster } from '../../lib/kubernetes/reader.ts';
import { eventSources } from '../../lib/messaging/bus.ts';
import { hint, hintSchema } from '../../lib/messaging/hints.ts';
import { jobSchema } from '../../lib/messaging/jobs.ts';
import { Announcer } from '../../lib/messaging/outbox.ts';
import { pagersIn } from '../../lib/notify/pagers/index.ts';
import { page } from '../../lib/notify/pagers/refresh.ts';
import { noticeSchema, tick } from '../../lib/notify/refresh.ts';
import { evaluate } from '../../lib/pipeline/evaluate.ts';
import { Heartbeats } from '../../lib/pipeline/heartbeats.ts';
import { remediate } from '../../lib/pipeline/remediate.ts';
import { readReport } from '../../lib/stack/report.ts';
import { MemoryTable } from '../../lib/store/memory-table.ts';
import type { Dice } from '../chaos/dice.ts';
import { ROUTING_KEY, type PagerDutyStandIn } from '../lab/pagerduty.ts';
import { World } from '../pipeline/world.ts';
import type { ApiServer } from './api-server.ts';
import type { Clock } from './clock.ts';
import type { Period } from './truth.ts';

const CLUSTER = 'test';
const COALESCE_MS = 500;
const HEARTBEAT_MS = MINUTE_MS;
const BATCH_SIZE = 10;
/** While messages are unreliable, the odds that one is lost, that it is late, and that it comes twice. */
const MISHAP_ODDS = 0.1;
const LATEST_MS = 2 * MINUTE_MS;

/** Drops each item the moment that it may, which DynamoDB is free to do. */
class ExpiringTable extends MemoryTable {
  readonly #isLive;

  constructor(clock: Clock) {
    super();
    this.#isLive = (item) => item !== undefined && (item.discardAfter ?? Infinity) > clock.now;
  }

  async get(...address) {
    return [await super.get(...address)].find(this.#isLive);
  }

  async list(...query) {
    return (await super.list(...query)).filter(this.#isLive);
  }

  async put(item, replacing) {
    const found = await super.get(item.partition, item.key);
    if (this.#isLive(found)) return super.put(item, replacing);
    return replacing === undefined && super.put(item, found?.etag);
  }
}

/** The forwarder's fingerprints, the functions and PagerDuty's pager with default settings, and the queues between them. */
export class Stack {
  areMessagesUnreliable = false;
  /** When the whole fleet was read for a sweep. */
  readonly sweeps: number[] = [];
  /** When the forwarder was down. */
  readonly outages: Period[] = [];
  readonly breakerOpenAt: number[] = [];
  readonly findingsOpenedAt: number[] = [];
  /** What a function threw or logged as an error. */
  readonly errors: { at: number; message: string }[] = [];
  /** PagerDuty's alerts, each with `openedAt` and perhaps `resolvedAt`. */
  readonly alerts;
  readonly #clock: Clock;
  readonly #dice: Dice;
  readonly #heartbeatDice: Dice;
  readonly #api: ApiServer;
  readonly #ports;
  readonly #handlers;
  readonly #visible = { hints: [], heartbeats: [], jobs: [], notices: [] };

  constructor({
    clock,
    dice,
    heartbeatDice,
    api,
    pagerDuty,
    trace,
  }: {
    clock: Clock;
    dice: Dice;
    heartbeatDice: Dice;
    api: ApiServer;
    pagerDuty: PagerDutyStandIn;
    trace?;
  }) {
    [this.#clock, this.#dice, this.#api, this.alerts] = [clock, dice, api, pagerDuty.alerts];
    this.#heartbeatDice = heartbeatDice;
    const now = () => clock.now;
    const note = (message, fields) => trace?.(message, fields);
    const error = (message, fields) => this.errors.push({ at: now(), message: `${message} ${JSON.stringify(fields)}` });
    const log = { info: note, warn: note, error };
    const queue = (name) => ({
      send: async (all) => all.forEach(({ message, delayMs }) => this.#send(name, message, delayMs)),
    });
    const publish = async (events) => {
      for (const event of events) if (findingEventTypes.includes(event['detail-type'])) this.#send('notices', event);
      if (events.some((event) => event['detail-type'] === 'Finding Opened')) this.findingsOpenedAt.push(now());
      return [];
    };

    const { ports } = new World({ mode: undefined, pagerduty: { secret: 'pagerduty' } });
    const [table, reader] = [new ExpiringTable(clock), new LiveCluster(api, { withoutLifts: true })];
    this.#ports = {
      ...{ ...ports, table, log, now, cluster: reader, hints: queue('hints'), jobs: queue('jobs') },
      announcer: new Announcer({ publish }, 'everynode.test', CLUSTER),
      recentFleet: async () => judge(await reader.readFleet(), ports.settings, now()),
    };
    const readFleet = () => {
      this.sweeps.push(now());
      return reader.readFleet();
    };
    const [readNodes, readDaemonSets] = [(names) => reader.readNodes(names), (ids) => reader.readDaemonSets(ids)];
    const evaluating = { ...this.#ports, cluster: { readFleet, readNodes, readDaemonSets } };

    const [pager] = pagersIn(ports.settings);
    const readSecret = async (_, schema) => schema.parse({ routingKey: ROUTING_KEY });
    const connect = () =>
      pager.connect({ readSecret, env: { EVERYNODE_PAGERDUTY_ORIGIN: pagerDuty.origin }, log, now });
    const paging = { cluster: CLUSTER, pager, table, log, now, notices: queue('notices'), connect };

    this.#handlers = {
      hints: async (batch) => {
        await evaluate(
          batch.map((each) => hintSchema.parse(each)),
          evaluating,
        );
        const sweep = this.sweeps.at(-1) === now() && (await new Heartbeats(table).lastSweep());
        if (sweep?.summary?.breaker.open) this.breakerOpenAt.push(now());
      },
      heartbeats: (batch) =>
        evaluate(
          batch.map((each) => hintSchema.parse(each)),
          evaluating,
        ),
      jobs: async (batch) => {
        for (const each of batch) await remediate(jobSchema.parse(each), this.#ports);
      },
      notices: async (batch) => {
        await page(
          batch.map((each) => noticeSchema.parse(each)),
          paging,
        );
        for (const alert of this.alerts) alert[alert.isOpen ? 'openedAt' : 'resolvedAt'] ??= now();
      },
    };
  }

  start(): void {
    this.startForwarder();
    this.#clock.start(this.#schedule('hints', hint('evaluate', CLUSTER, 'Sweep Due', {})));
    this.#clock.start(this.#schedule('notices', tick(CLUSTER)));
  }

  startForwarder(): void {
    const watches = new Map([nodes, daemonSets, daemonPods].map((kind) => [kind.resource, new Fingerprints(kind)]));
    for (const [resource, fingerprints] of watches) for (const each of this.#api.all(resource)) fingerprints.see(each);
    this.#send('hints', hint('forwarder', CLUSTER, 'Resync Needed', { reason: 'started' }));
    const [outage, run] = [this.outages.at(-1), this.outages.length];
    if (outage) outage.to = this.#clock.now;
    this.#clock.start(this.#beat(), () => this.outages.length === run);

    const held = new Map();
    const flush = () => {
      for (const { subject, changed } of held.values()) {
        this.#send('hints', hint('forwarder', CLUSTER, subject.type, { ...subject.names, changed }));
      }
      held.clear();
    };
    this.#api.onWrite = (resource, object, isDeleted) => {
      for (const { subject, changed } of watches.get(resource)?.[isDeleted ? 'forget' : 'see'](object) ?? []) {
        if (held.size === 0) this.#clock.after(COALESCE_MS, flush);
        const key = JSON.stringify(subject);
        held.set(key, { subject, changed: [...new Set([...(held.get(key)?.changed ?? []), ...changed])] });
      }
    };
  }

  stopForwarder(): void {
    this.#api.onWrite = () => undefined;
    this.outages.push({ from: this.#clock.now, to: Infinity });
  }

  report(period: Period) {
    const { table, settings } = this.#ports;
    return readReport({ period, now: this.#clock.now }, { cluster: CLUSTER, table, settings });
  }

  *#schedule(queue: string, message: object) {
    const { sweepEvery } = this.#ports.settings.pipeline;
    for (yield this.#dice.below(sweepEvery); ; yield sweepEvery) this.#send(queue, message);
  }

  *#beat() {
    for (; ; yield HEARTBEAT_MS)
      this.#send('heartbeats', hint('forwarder', CLUSTER, 'Heartbeat', { forwarder: 'only' }));
  }

  #send(queue: string, message: object, delayMs = 0): void {
    const dice = queue === 'heartbeats' ? this.#heartbeatDice : this.#dice;
    const mishap = () => this.areMessagesUnreliable && dice.chance(MISHAP_ODDS);
    if (mishap()) return;
    // The bus stamps each event in whole seconds.
    const time = message.source === eventSources.forwarder ? timestamp(this.#clock.now) : undefined;
    const body = JSON.stringify({ time, ...message });
    const arrive = () => {
      if (this.#visible[queue].push(body) === 1) this.#clock.after(0.2 * SECOND_MS, () => this.#poll(queue));
    };
    // SQS delays a message by whole seconds.
    const dueInMs = Math.ceil(Math.max(0, delayMs) / SECOND_MS) * SECOND_MS;
    this.#clock.after(dueInMs + dice.below(mishap() ? LATEST_MS : 0.3 * SECOND_MS), arrive);
    if (mishap()) this.#clock.after(dueInMs + dice.below(LATEST_MS), arrive);
  }

  async #poll(queue: string): Promise<void> {
    while (this.#visible[queue].length > 0) {
      const batch = this.#visible[queue].splice(0, BATCH_SIZE).map((body) => JSON.parse(body));
      const handle = this.#handlers[queue];
      await handle(batch).catch(({ stack }) => this.errors.push({ at: this.#clock.now, message: stack }));
    }
  }
}
