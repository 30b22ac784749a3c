import type { Log } from '../base/log.ts';
import type { Judgement } from '../coverage/judge.ts';
import type { Finding } from '../findings/finding.ts';
import type { ClusterReader, DaemonSetReader } from '../kubernetes/reader.ts';
import type { BusEvent } from '../messaging/bus.ts';
import type { Job } from '../messaging/jobs.ts';
import type { Announcer } from '../messaging/outbox.ts';
import type { Queue } from '../messaging/queue.ts';
import type { Settings } from '../settings/settings.ts';
import type { Table } from '../store/table.ts';

/** What the alarms and the dashboard rest on. */
export interface Meter {
  swept(judgement: Judgement, open: readonly Finding[], failedStarts?: ReadonlySet<string>): void;
  heardForwarder(): void;
}

/** Everything that a stage of the pipeline can reach. */
export interface Pipeline {
  settings: Settings;
  cluster: ClusterReader;
  table: Table;
  announcer: Announcer;
  hints: Queue<BusEvent>;
  jobs: Queue<Job>;
  log: Log;
  meter: Meter;
  now: () => number;
}

export type Evaluator = Pipeline & { cluster: DaemonSetReader };
