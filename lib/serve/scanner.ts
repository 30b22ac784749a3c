import { randomUUID } from 'node:crypto';
import { surveyOf, type Survey } from '../availability/survey.ts';
import { SECOND_MS, timestamp } from '../base/time.ts';
import { isSettling, type Fault } from '../coverage/fault.ts';
import { isAdvisory } from '../coverage/rules/index.ts';
import { livePageOf } from '../html/live-page.ts';
import { clusterFlagsOf, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import { explainFailure, explainMissingRights } from '../kubernetes/failures.ts';
import { LiveCluster } from '../kubernetes/reader.ts';
import { settingsFrom } from '../pipeline/settings.ts';
import { findingsAmong } from '../scan/findings.ts';
import { metricsOf } from '../scan/metrics.ts';
import { reportOf } from '../scan/report.ts';
import { clockWarnings, judgeLive, type ScanOptions, type ScanResult } from '../scan/scan.ts';
import { confirmGaps } from '../scan/second-look.ts';
import { totalsOf } from '../scan/summary.ts';
import { History } from './history.ts';
import { LatestScan, SCAN_ALLOWANCE_MS, type ServedScan } from './latest-scan.ts';
import { NodeSeconds } from './node-seconds.ts';
import type { WatchedCluster } from './watched-cluster.ts';

export interface ScannerOptions extends Omit<ScanOptions, 'filename' | 'now'> {
  interval: number;
  /** The name of the context. */
  source: string;
  target: CommandTarget;
  /** Called at the start of a scan, once the last one is garbage. */
  makeRoom?: () => void;
}

interface Scan {
  result: ScanResult;
  survey: Survey;
  /** The cluster's count of changes when it was read. */
  changes: number;
  /** By this machine's clock. */
  endedAt: number;
  tookMs: number;
}

export const STEP_MS = SECOND_MS;
/** A watch that opens again gets a whole step to bring what it missed, or to expire. */
const CATCH_UP_MS = 1.5 * STEP_MS;
/** After a scan that failed in itself, as on a settings file that no longer parses. */
const RETRY_MS = 10 * SECOND_MS;
/** A cluster that never stops changing is judged for a tenth of the time. */
const PAUSE_PER_SCAN = 9;
/** Where nothing is wrong and nothing changes, only a slow rule, such as that of a stalled rollout, can come to apply. */
const INTERVALS_AT_REST = 5;

const isMereNote = (fault: Fault) => fault.severity === 'info' && isAdvisory(fault);

const unwatchedWarning = (resources: readonly string[]) =>
  `This login may not watch ${resources.join(', ')}, so changes show only after the next list, and short spells go uncounted. Grant it the verb watch.`;

/** Decides when to judge the watched cluster, and keeps what is served of it. */
export class Scanner {
  readonly latest: LatestScan;
  readonly nodeSeconds = new NodeSeconds();
  readonly #cluster: WatchedCluster;
  readonly #options: ScannerOptions;
  readonly #log: (message: string) => void;
  readonly #history = new History();
  /** Absent while it is blind. */
  #last: Scan | undefined;
  /** The cluster's count of changes when its nodes were last counted. */
  #countedChanges = 0;
  #refreshAt = 0;
  #retryAt = 0;
  #wasPolling = false;
  #logged = '';

  constructor(cluster: WatchedCluster, options: ScannerOptions, log: (message: string) => void) {
    this.latest = new LatestScan(options.interval);
    this.#cluster = cluster;
    this.#options = options;
    this.#log = log;
  }

  /** To be called every `STEP_MS`. Most calls find nothing to do. */
  async step(): Promise<void> {
    try {
      await this.#step();
    } catch (error) {
      this.#goBlind(error, Math.min(this.#options.interval, RETRY_MS));
    }
  }

  async #step(): Promise<void> {
    const { interval } = this.#options;
    const isDue = Date.now() >= this.#refreshAt;
    if (isDue) await this.#cluster.refresh().finally(() => (this.#refreshAt = Date.now() + interval));

    const sight = this.#cluster.sight();
    if (sight.kind === 'failed') this.#goBlind(sight.error, CATCH_UP_MS);
    const isPolling = sight.kind === 'whole' && sight.unwatched.length > 0;
    // A watch that has just been refused leaves a view of unknown age.
    if (isPolling && !this.#wasPolling && !isDue) this.#refreshAt = 0;
    this.#wasPolling = isPolling;
    if (sight.kind !== 'whole') return;

    // Without a watch, the view is only as new as its last list.
    if (isPolling ? isDue : this.#needsScan(isDue))
      await this.#scan(isPolling ? sight.heardAt : Date.now(), sight.unwatched);
    else if (isDue && this.#last) await this.#publish(this.#last, this.#cluster.api.clock.now());
    if (!isPolling) this.#countChanges();
    this.nodeSeconds.confirmed(sight.heardAt, SCAN_ALLOWANCE_MS + (isPolling ? interval : 0));
  }

  /** The scans of a large cluster are far enough apart for a pod to fail and recover between two. */
  #countChanges(): void {
    if (!this.#last || this.#countedChanges === this.#cluster.changes) return;
    this.#countedChanges = this.#cluster.changes;
    this.nodeSeconds.surveyed(this.#last.survey.poolsAfter(this.#cluster.changedNodes()), Date.now());
  }

  #needsScan(isDue: boolean): boolean {
    if (!this.#last) return Date.now() >= this.#retryAt;
    const { result, changes, endedAt, tookMs } = this.#last;
    const pausedMs = Date.now() - endedAt;
    const hasNews = changes !== this.#cluster.changes || this.#cluster.api.clock.now() >= this.#history.dueAt;
    if (hasNews) return isDue || pausedMs >= tookMs * PAUSE_PER_SCAN;
    const isAtRest = result.unjudged.length === 0 && result.faults.every(isMereNote);
    return isDue && (!isAtRest || pausedMs >= this.#options.interval * INTERVALS_AT_REST);
  }

  async #scan(readAt: number, unwatched: readonly string[]): Promise<void> {
    const options = this.#options;
    const { source, target } = options;
    const { api, changes } = this.#cluster;
    const now = readAt + api.clock.offsetMs;
    const settings = settingsFrom(options.config);
    const view = await this.#cluster.view();

    const startedAt = performance.now();
    const memory = this.#history.remember(view, settings, now);
    this.#dropLastScan();
    const judged = { ...judgeLive(view, options, settings, now, memory), source, target };
    judged.warnings.push(...clockWarnings(api.clock), ...(unwatched.length > 0 ? [unwatchedWarning(unwatched)] : []));
    if (this.#history.isEmpty) await confirmGaps(judged, new LiveCluster(api));
    const survey = surveyOf(judged, settings, memory);
    const result = this.#history.apply(judged);

    this.#last = { result, survey, changes, endedAt: Date.now(), tookMs: performance.now() - startedAt };
    this.#countedChanges = changes;
    this.nodeSeconds.surveyed(survey.pools, readAt);
    await this.#publish(this.#last, now);
  }

  /** It holds pods that have gone since. No request is answered until the new scan has taken its place. */
  #dropLastScan(): void {
    if (!this.#last) return;
    this.#last = undefined;
    this.latest.failed('a scan is under way');
    this.#options.makeRoom?.();
  }

  async #publish({ result }: Scan, now: number): Promise<void> {
    const { coverage: daemonSets, faults, unjudged, warnings, omissions } = result;
    const judgedAt = timestamp(now);
    // Only the page needs the others, of which there can be thousands.
    const open = findingsAmong(
      faults.filter((fault) => !isSettling(fault, result.now)),
      result,
    );
    const metrics = await metricsOf({ ...open, judgedAt, daemonSets, unjudged });
    this.latest.succeeded({ judgedAt, metrics, ...this.#pageOf(result, judgedAt) });
    this.#logOnce([totalsOf({ ...open, unjudged }), ...warnings, ...omissions].join('\n  '));
  }

  #pageOf(result: ScanResult, judgedAt: string): Pick<ServedScan, 'etag' | 'page'> {
    const etag = `"${randomUUID()}"`;
    let drawn: Buffer | undefined;
    const draw = () => livePageOf({ ...reportOf(result), judgedAt }, result, this.#options, etag);
    return { etag, page: () => (drawn ??= Buffer.from(draw())) };
  }

  #goBlind(error: unknown, forMs: number): void {
    const because = this.#explain(error);
    this.#last = undefined;
    this.#retryAt = Date.now() + forMs;
    this.#history.lostSight();
    this.nodeSeconds.lostSight();
    this.latest.failed(because);
    this.#logOnce(`The cluster cannot be judged, and no figures are served: ${because}`);
  }

  #explain(error: unknown): string {
    const flags = clusterFlagsOf(this.#options);
    try {
      return explainMissingRights(error, flags);
    } catch (explained) {
      return explainFailure(explained, flags);
    }
  }

  #logOnce(message: string): void {
    if (message !== this.#logged) this.#log(message);
    this.#logged = message;
  }
}
