// What is said of one task as it goes: its steps and its long waits, or with --verbose every pod and every wait.

import { MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import { describeObstacle, type DrainObstacle, type InProgress } from '../step.ts';

export interface DrainReporter {
  isVerbose: boolean;
  /** What is being done, or waited for. */
  progress: (line: string) => void;
  /** What has become of a node. */
  result: (line: string) => void;
  /** What a task waits for at this moment, if anything. Only a terminal shows it. */
  live: (task: string, text?: string) => void;
}

const LONG_WAIT_MS = 30 * SECOND_MS;
/** Longer than a pod's usual grace period, and than a daemon's usual start and proof. */
const LONG_ROUTINE_WAIT_MS = 3 * MINUTE_MS;
const MOST_WAITS_TOLD = 3;

const isRoutine = ({ outlook, isStarting }: DrainObstacle) => outlook === 'passing' || isStarting === true;
const andMore = (count: number) => (count > 0 ? ` (and ${count} more)` : '');

export class StepReport {
  readonly #task: string;
  readonly #report: DrainReporter;
  #step: string | undefined;
  /** When each wait began. */
  #since = new Map<string, number>();
  #told = new Set<string>();
  #toldAt = -Infinity;

  constructor(task: string, report: DrainReporter) {
    this.#task = task;
    this.#report = report;
  }

  tell({ step = this.#step, did, obstacles }: InProgress, now: number): void {
    const waits = obstacles
      .filter(({ outlook }) => outlook !== 'lasting')
      .sort((a, b) => Number(isRoutine(a)) - Number(isRoutine(b)));
    const lines = this.#report.isVerbose
      ? [...did, ...this.#newAmong(waits).map((each) => `waiting for ${describeObstacle(each)}`)]
      : [...(step !== undefined && step !== this.#step ? [step] : []), ...this.#longAmong(waits, now)];
    this.#step = step;
    for (const line of lines) this.#report.progress(`${this.#task}: ${line}`);

    const [first] = waits;
    this.#report.live(
      this.#task,
      first && `waiting for ${first.subject}${andMore(waits.length - 1)}: ${first.because}`,
    );
  }

  #newAmong(waits: readonly DrainObstacle[]): DrainObstacle[] {
    const fresh = waits.filter((each) => !this.#told.has(describeObstacle(each)));
    this.#told = new Set(waits.map(describeObstacle));
    return fresh;
  }

  /** A reason can change at every look, as a count of restarts does, so it does not restart the clock. */
  #longAmong(waits: readonly DrainObstacle[], now: number): string[] {
    const keyOf = (wait: DrainObstacle) => `${wait.subject} ${isRoutine(wait)}`;
    this.#since = new Map(waits.map(keyOf).map((key) => [key, this.#since.get(key) ?? now]));
    if (now < this.#toldAt + LONG_WAIT_MS) return [];

    const isLong = (wait: DrainObstacle) =>
      now >= (this.#since.get(keyOf(wait)) ?? now) + (isRoutine(wait) ? LONG_ROUTINE_WAIT_MS : LONG_WAIT_MS);
    const fresh = this.#newAmong(waits.filter(isLong));
    if (fresh.length > 0) this.#toldAt = now;
    const shown = fresh.slice(0, fresh.every(isRoutine) ? 1 : MOST_WAITS_TOLD);
    return shown.map(
      (each) =>
        `waiting for ${describeObstacle(each)}${each === shown.at(-1) ? andMore(fresh.length - shown.length) : ''}`,
    );
  }
}
