import type { Fleet, Placement } from './fleet.ts';
import type { DaemonSet, Node, Pod } from './model.ts';
import { PERIODS, type Period } from './periods.ts';

export interface JudgingSettings {
  /** Grace periods in milliseconds, by the name of the rule, where they differ from the rule's own. */
  grace: Readonly<Partial<Record<string, number>>>;
  /** Likewise, by the name of the period. */
  periods?: Readonly<Partial<Record<string, number>>>;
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
  /** The pod that a remedy would act on. */
  pod?: Pod;
  /** That pod gives no service, even if it reads Ready at the moment. */
  podIsUnfit?: boolean;
  /** Set where the rule's grace period does not suit this fault. */
  graceMs?: number;
}

export interface DaemonSetSubject {
  daemonSet: DaemonSet;
  /** Across the whole fleet. */
  placements: readonly Placement[];
}

interface RuleOver<Scope extends string, Subject, Cause extends string> {
  scope: Scope;
  name: string;
  summary: string;
  /** In order: a fault gets the first that applies. */
  causes: Readonly<Record<Cause, string>>;
  graceMs: number;
  /** Periods that replace the rule's own in some cases, by their name in the settings. */
  otherGraces?: Readonly<Record<string, { ms: number; when: string }>>;
  /** Set where it is always the same. */
  severity?: 'info';
  judge(subject: Subject, context: Context): Diagnosis<Cause> | undefined;
}

/** Must give the same rule and cause in a view of one node as in the whole fleet. */
export type PlacementRule<Cause extends string = string> = RuleOver<'placement', Placement, Cause>;
export type DaemonSetRule<Cause extends string = string> = RuleOver<'daemonset', DaemonSetSubject, Cause>;
export type NodeRule<Cause extends string = string> = RuleOver<'node', Node, Cause>;
export type Rule<Cause extends string = string> = PlacementRule<Cause> | DaemonSetRule<Cause> | NodeRule<Cause>;

export const graceOf = ({ name, graceMs }: Rule, { grace }: JudgingSettings): number => grace[name] ?? graceMs;

export const periodOf = (name: Period, { periods }: JudgingSettings): number => periods?.[name] ?? PERIODS[name].ms;
