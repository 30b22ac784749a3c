import type { Fleet, Placement } from './fleet.ts';
import type { JudgingSettings } from './judging-settings.ts';
import type { ContainerProblem, DaemonSet, Node, Pod } from './model.ts';
import { PERIODS, type Period } from './periods.ts';

export type { JudgingSettings };

/** What earlier looks at the whole fleet have shown of a DaemonSet that has served. Nodes are named by keys. */
export interface DaemonSetMemory {
  critical: boolean;
  ignored: boolean;
  /** When it was first found gone. */
  goneAt?: number;
  /** Its nodeName, nodeSelector and affinity, as JSON. */
  selection: string;
  /** Empty, unless it asks for a label that a node could lose. */
  served: readonly string[];
  labelLostAt: Readonly<Record<string, number>>;
  /** The last few generations of its template, oldest first, and when each was first seen. */
  templates?: { generation: number; seenAt: number }[];
  /** The hash of the newest revision that was last seen to serve, and the longest that one of its pods took to. */
  lastServed?: { revision: string; slowestStartMs?: number };
}

/** By the DaemonSet's ID, which a reinstall keeps. */
export type Memory = ReadonlyMap<string, DaemonSetMemory>;

export interface RuleContext {
  fleet: Fleet;
  settings: JudgingSettings;
  now: number;
  /** Set only where all nodes are judged with a history. */
  memory?: Memory;
}

/** What a person should do about a fault. */
export interface NextStep {
  advice: string;
  /** The words of a command, unquoted. Whoever shows it quotes them, since some come from the cluster. */
  command?: string[];
}

export type Severity = 'critical' | 'warning' | 'info';

export interface Diagnosis<Cause extends string = string> {
  cause: Cause;
  /** The finer cause, in Kubernetes' own word where it has one. */
  reason?: string;
  /** The latest time on the objects at which the fault can have begun. */
  since: number;
  summary: string;
  /** The decisive line comes first, since short output shows only that one. */
  evidence: string[];
  nextStep?: NextStep;
  /** The pod that a remedy would act on. */
  pod?: Pod;
  /** The container of that pod that fails. */
  container?: ContainerProblem;
  /** What fails was changed when the pod was admitted, so the template is not at fault. */
  differsFromTemplate?: boolean;
  /** That pod gives no service, even if it reads Ready at the moment. */
  podIsUnfit?: boolean;
  /** Set where a new pod would fail in the same way. */
  whyNoRestart?: string;
  /** The pod waits for the node's network plugin. */
  lacksNetwork?: boolean;
  /** The kubelet has yet to report on the pod, so the diagnosis of the pod that it replaced is preferred. */
  isProvisional?: boolean;
  /** Part of the diagnosis needs the whole fleet, so a look at one node cannot reproduce it. */
  restsOnFleet?: boolean;
  /**
   * Set for a fault that is seen on one short-lived node after another. Its finding stays open until this time even if
   * no node shows it, and its stored evidence is renewed about once an hour.
   */
  lastsUntil?: number;
  /** Set where the rule's grace period does not suit this fault. */
  graceMs?: number;
  /** Set where it depends on the cause. */
  severity?: Severity;
}

export type PlacementDiagnosis = Diagnosis & { daemonSet?: DaemonSet };

export interface DaemonSetSubject {
  daemonSet: DaemonSet;
  /** Across the whole fleet. */
  placements: readonly Placement[];
}

/** The name of a DaemonSet that exists, is named in the settings, or is remembered. */
export interface NameSubject {
  id: string;
  daemonSet?: DaemonSet;
  placements: readonly Placement[];
}

interface RuleOver<Scope extends string, Subject, Name extends string, Cause extends string> {
  scope: Scope;
  name: Name;
  summary: string;
  /** In order: a fault gets the first that applies. */
  causes: Readonly<Record<Cause, string>>;
  graceMs: number;
  /** Periods that replace the rule's own in some cases, by their name in the settings. */
  otherGraces?: Readonly<Record<string, { ms: number; when: string }>>;
  /** Set where it is always the same. */
  severity?: Severity;
  /** Only a view of the whole fleet can show its fault or the end of it, so the pipeline leaves both to a sweep. */
  needsWholeFleet?: true;
  /** A person must decide what to do, so no remedy or remedy hook is ever offered for it. */
  advisory?: true;
  /**
   * Removing the pod fixes the fault. With `with-its-owners`, that counts even if its Node or DaemonSet has gone too.
   * Under a rule without this field, no remedy gets the credit for a removal.
   */
  curedByRemoval?: 'alone' | 'with-its-owners';
  /**
   * Its grace period keeps running while the placement passes through other rules. Otherwise a pod that fails and is
   * replaced again and again would leave the fault settling for ever.
   */
  outlastsPod?: true;
  /** Causes that lie with the node, and so hit all of its DaemonSets alike. */
  nodeCauses?: readonly Cause[];
  /** Reasons that lie with the node, for causes that do not always. */
  nodeReasons?: readonly string[];
  /** Causes that lie in the cache of the controller or the scheduler. */
  staleCacheCauses?: readonly Cause[];
  judge(subject: Subject, context: RuleContext): Diagnosis<Cause> | undefined;
}

/** Must give the same rule and cause in a view of one node as in the whole fleet, unless it `needsWholeFleet`. */
export type PlacementRule<Name extends string, Cause extends string> = RuleOver<'placement', Placement, Name, Cause>;
export type DaemonSetRule<Name extends string, Cause extends string> = RuleOver<
  'daemonset',
  DaemonSetSubject,
  Name,
  Cause
>;
export type NameRule<Name extends string, Cause extends string> = RuleOver<'name', NameSubject, Name, Cause>;
export type NodeRule<Name extends string, Cause extends string> = RuleOver<'node', Node, Name, Cause> & {
  /** The rule gives way to a finding of one of the node's placements for which this holds. */
  isExplainedBy?(other: PlacementDiagnosis, diagnosis: Diagnosis, node: Node, context: RuleContext): boolean;
};

export type Rule<Name extends string = string, Cause extends string = string> =
  PlacementRule<Name, Cause> | DaemonSetRule<Name, Cause> | NameRule<Name, Cause> | NodeRule<Name, Cause>;

export const graceOf = ({ name, graceMs }: Rule, { grace }: JudgingSettings): number => grace[name] ?? graceMs;

export const periodOf = (name: Period, { periods }: JudgingSettings): number => periods?.[name] ?? PERIODS[name].ms;
