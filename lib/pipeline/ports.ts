import type { Settings } from '../config/settings.ts';
import type { Judgement } from '../coverage/judge.ts';
import type { ClusterReader } from '../kubernetes/reader.ts';
import type { Table } from '../store/table.ts';
import type { BusEvent } from './events.ts';
import type { Job } from './jobs.ts';
import type { Log } from './log.ts';
import type { Announcer } from './outbox.ts';
import type { Queue } from './queue.ts';

/** What the alarms and the dashboard rest on. */
export interface Meter {
  swept(judgement: Judgement): void;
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
