import type { Settings } from '../../config/settings.ts';
import type { Fault } from '../../coverage/fault.ts';
import type { Judgement } from '../../coverage/judge.ts';
import type { Control } from './controls.ts';

export interface Refusal {
  guard: string;
  because: string;
  /** When it may lapse by itself. */
  until?: number;
}

/** What a change is about. A fault is one. */
export type Subject = Partial<Pick<Fault, 'rule' | 'daemonSetId' | 'nodeName' | 'daemonSet' | 'node'>>;

export interface Circumstances {
  subject: Subject;
  /** Only those in force. */
  controls: readonly Control[];
  /** Absent for a change that disrupts nothing. */
  wholeFleet?: Judgement;
  settings: Settings;
}

export type Guard = (circumstances: Circumstances) => Refusal | undefined;
