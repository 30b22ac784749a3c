import type { Fleet, Placement } from './fleet.ts';
import type { Pod } from './model.ts';

export interface JudgingSettings {
  /** Grace periods in milliseconds, by the name of the rule, where they differ from the rule's own. */
  grace: Readonly<Partial<Record<string, number>>>;
  criticalDaemonSets: readonly string[];
  /** Keys of taints, besides the well-known ones. A final `*` stands for any ending. */
  passingTaints: { joining: readonly string[]; leaving: readonly string[] };
}

export interface Context {
  fleet: Fleet;
  settings: JudgingSettings;
  now: number;
}

/** What a person should do about a fault. */
export interface NextStep {
  advice: string;
  /** The words of a command, unquoted. Whoever shows it quotes them, since some come from the cluster. */
  command?: string[];
}

export interface Diagnosis<Cause extends string = string> {
  cause: Cause;
  /** The latest time on the objects at which the fault can have begun. */
  since: number;
  summary: string;
  evidence: string[];
  nextStep?: NextStep;
  pod?: Pod;
}

export interface Rule<Cause extends string = string> {
  scope: 'placement';
  name: string;
  summary: string;
  causes: Readonly<Record<Cause, string>>;
  graceMs: number;
  /** Periods that replace the rule's own in some cases, by their name in the settings. */
  otherGraces?: Readonly<Record<string, { ms: number; when: string }>>;
  judge(placement: Placement, context: Context): Diagnosis<Cause> | undefined;
}
