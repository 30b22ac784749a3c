import { HOUR_MS } from '../base/time.ts';
import { countOf, someOf } from '../base/wording.ts';
import { daemonSetFaultId, type Fault } from '../coverage/fault.ts';
import type { Node, Revision } from '../coverage/model.ts';
import { onPod } from '../coverage/next-steps.ts';
import { longestCrashRunOf } from '../coverage/pod-proof.ts';
import { poolOf } from '../coverage/pools.ts';
import { isLive, isServing } from '../coverage/predicates.ts';
import { hasOutsideCause } from '../coverage/related/revision.ts';
import { changesBetween, describeChange } from '../coverage/related/template-changes.ts';
import { wayBack } from '../coverage/related/way-back.ts';
import { isRequiredOn } from '../coverage/required.ts';
import type { NextStep } from '../coverage/rule.ts';
import { isStaleCacheFault } from '../coverage/rules/index.ts';
import { rolloutStalled } from '../coverage/rules/rollout-stalled.ts';
import { PLATFORM_LABELS } from '../coverage/selectors.ts';
import { revisionFailsAt } from '../findings/early.ts';
import { isFailure } from '../findings/spell.ts';
import { exclusionOf, refusedSurge, stallByNode } from './early-faults.ts';
import { belongs, standingsIn, wasEligibleUnder, type Look, type Standing } from './nodes.ts';

export type FailureReason =
  'faults' | 'stalled' | 'required-nodes-lost' | 'no-nodes' | 'on-delete' | 'rolled-back' | 'deleted' | 'timeout';

export interface Verdict {
  state: 'proven' | 'waiting' | 'failed';
  reason?: FailureReason;
  /** Follows the name of the DaemonSet. */
  summary: string;
  revision?: number;
  proven?: readonly Standing[];
  awaited?: readonly Standing[];
  passedOver?: readonly Standing[];
  /** What has failed it or, while it waits, what would explain a timeout. */
  faults?: readonly Fault[];
  changes?: readonly string[];
  nextStep?: NextStep;
}

type Conclusion = Omit<Verdict, 'revision' | 'proven' | 'awaited' | 'passedOver'>;

interface Nodes {
  proven: Standing[];
  awaited: Standing[];
  passedOver: Standing[];
}

/** A template that is older, and has no pod left to replace, is not what the deploy changed. */
const RECENT_MS = HOUR_MS;

const NODES_DOWN_OF_A_PATTERN = 2;

const failed = (reason: FailureReason, summary: string) => ({ state: 'failed', reason, summary }) as const;
const namesOf = (standings: readonly Standing[]) => someOf(standings.map(({ node }) => node.name));
const isOwnFailure = (fault: Fault | undefined) => fault !== undefined && isFailure(fault) && !hasOutsideCause(fault);

/** The trial of one template: which nodes it must prove itself on, and how long each fault has lasted. */
export class Trial {
  /** The UIDs of the nodes that were there at the start, or when a failing node left. */
  readonly #cohort: Set<string>;
  /** The hash of the revision to go back to. A rollback renumbers revisions. */
  readonly goodHash: string | undefined;
  readonly #crashRuns = new Map<string, number>();
  /** By the node's UID: when a new pod first failed there, unless one has proved itself since. */
  readonly #failedAt = new Map<string, number>();
  /** By a fault's ID and rule. The objects cannot date a missing pod, or a rollout that a rollback began. */
  #firstSeenAt = new Map<string, number>();
  #hasHadNodes = false;

  constructor({ fleet, daemonSet, current, earlier, isOutdated, now }: Look, goodHash?: string) {
    this.#cohort = new Set(fleet.view.nodes.map(({ uid }) => uid));
    const pods = fleet.placementsOf(daemonSet.id).flatMap((placement) => placement.pods);
    const serving = new Set(pods.filter(isServing).map(({ revision }) => revision));
    const isChange = now - current.createdAt < RECENT_MS || pods.some((pod) => isLive(pod) && isOutdated(pod));
    const good = earlier.find(({ hash }) => serving.has(hash)) ?? earlier[0];
    this.goodHash = goodHash ?? (isChange ? good?.hash : undefined);
  }

  /** Nothing could mend a fault while the API server was away, so that time does not count against it. */
  forgetFaults(): void {
    this.#firstSeenAt.clear();
    this.#failedAt.clear();
  }

  judge(look: Look): Verdict {
    const standings = standingsIn(look, this.#crashRuns);
    this.#replaceFailedNodes(standings);
    // An old pod that fails is what the rollout may be there to mend.
    const faults = look.faults.filter(({ pod }) => !(pod && isLive(pod) && look.isOutdated(pod)));
    const faultOn = new Map(faults.flatMap((fault) => (fault.node ? [[fault.node, fault]] : [])));
    const nodes = this.#sort(standings, look, ({ node }) => isOwnFailure(faultOn.get(node)));

    const stallId = daemonSetFaultId(look.daemonSet.id, rolloutStalled.name);
    const isRolling = nodes.awaited.some(({ kind }) => kind === 'outdated');
    const obstacles = [
      ...nodes.awaited.flatMap(({ node }) => faultOn.get(node) ?? []),
      ...refusedSurge(nodes.awaited, look),
      ...faults.filter(({ id }) => isRolling && id === stallId),
    ];
    this.#remember(standings, obstacles, look);
    const conclusion =
      this.#lostNodes(nodes, look) ??
      this.#onDelete(nodes, look) ??
      this.#faulty(nodes, obstacles, look) ??
      this.#progress(nodes, obstacles, look);
    return { ...conclusion, ...nodes, revision: look.current.number };
  }

  /** A node that leaves while its pod fails has cleared nothing, so whatever may have taken its place is waited for. */
  #replaceFailedNodes(standings: readonly Standing[]): void {
    const staying = new Set(standings.flatMap(({ kind, node }) => (kind === 'skipped' ? [] : node.uid)));
    const gone = [...this.#failedAt.keys()].filter((uid) => !staying.has(uid));
    for (const uid of gone) this.#failedAt.delete(uid);
    if (gone.length > 0) for (const uid of staying) this.#cohort.add(uid);
  }

  /**
   * A node that joined later is not waited for, or the wait would never end. It is if its pod fails, or if nothing is
   * proven on its pool and platform, whose earlier nodes may all have gone before their pods could show anything.
   */
  #sort(standings: readonly Standing[], { settings }: Look, isFailing: (standing: Standing) => boolean): Nodes {
    const nodes: Nodes = { proven: standings.filter(({ kind }) => kind === 'proven'), awaited: [], passedOver: [] };
    const classOf = (node: Node) => [poolOf(node, settings), ...PLATFORM_LABELS.map((key) => node.labels[key])].join();
    const provenClasses = new Set(nodes.proven.map(({ node }) => classOf(node)));
    for (const standing of standings) {
      const { kind, node } = standing;
      if (kind === 'proven') continue;
      const mayBeLeft = !this.#cohort.has(node.uid) && provenClasses.has(classOf(node)) && !isFailing(standing);
      if (kind !== 'outdated' && kind !== 'unproven') nodes.passedOver.push(standing);
      else if (kind === 'unproven' && mayBeLeft)
        nodes.passedOver.push({ ...standing, because: 'joined during the wait' });
      else nodes.awaited.push(standing);
    }
    return nodes;
  }

  #remember(standings: readonly Standing[], obstacles: readonly Fault[], { settings, now }: Look): void {
    this.#hasHadNodes ||= standings.some(({ placement }) => belongs(placement, settings));
    for (const { kind, node, pods } of standings) {
      this.#crashRuns.set(node.uid, longestCrashRunOf(pods.filter(isLive), settings, this.#crashRuns.get(node.uid)));
      if (kind === 'proven') this.#failedAt.delete(node.uid);
    }
    for (const { node } of obstacles.filter(isOwnFailure))
      if (node && !this.#failedAt.has(node.uid)) this.#failedAt.set(node.uid, now);
    const keys = obstacles.map(({ id, rule }) => `${id} ${rule}`);
    this.#firstSeenAt = new Map(keys.map((key) => [key, this.#firstSeenAt.get(key) ?? now]));
  }

  #wayBack({ daemonSet, current, earlier }: Look, good?: Revision): Pick<Verdict, 'changes' | 'nextStep'> {
    const target = good ?? earlier.find(({ hash }) => hash === this.goodHash);
    if (!target) return {};
    const changes = current.template && target.template ? changesBetween(target.template, current.template) : [];
    const nextStep = wayBack(daemonSet, { good: target, changes });
    return { changes: changes.map(describeChange), nextStep };
  }

  #lostNodes({ passedOver }: Nodes, look: Look): Conclusion | undefined {
    const { daemonSet, earlier, settings } = look;
    const dropped = passedOver.filter(({ kind }) => kind === 'dropped');
    const required = dropped.filter(({ node }) => isRequiredOn(daemonSet, node, settings));
    const [example] = required;
    if (example) {
      return {
        ...failed('required-nodes-lost', `has lost ${countOf(required.length, 'required node')}: ${namesOf(required)}`),
        ...this.#wayBack(
          look,
          earlier.find((each) => wasEligibleUnder(each, daemonSet, example.node)),
        ),
        faults: required.flatMap((standing) => exclusionOf(standing, look)),
      };
    }
    if (this.#hasHadNodes) return undefined;
    return {
      ...failed('no-nodes', 'is eligible on no node, so nothing can prove its template'),
      nextStep: {
        advice: 'If its pool has scaled to zero, leave it out of the wait. Otherwise see what keeps it off.',
        command: ['everynode', 'explain', daemonSet.id],
      },
      ...(dropped.length > 0 && this.#wayBack(look)),
    };
  }

  #onDelete({ awaited }: Nodes, { daemonSet, isOutdated }: Look): Conclusion | undefined {
    if (daemonSet.updates !== 'on-delete') return undefined;
    const old = awaited.flatMap(({ placement }) => placement.pods.filter((pod) => isLive(pod) && isOutdated(pod)));
    return (
      old[0] && {
        ...failed(
          'on-delete',
          `will not roll: its strategy is OnDelete, and ${countOf(old.length, 'old pod')} must be deleted`,
        ),
        nextStep: {
          advice: 'Delete the old pods one at a time, or change the strategy to RollingUpdate. Then wait again.',
          command: onPod('delete', old[0]),
        },
      }
    );
  }

  /** A fault fails the trial at the end of its grace period, or sooner if every new pod has failed, as in the pipeline. */
  #faulty({ proven, awaited }: Nodes, obstacles: readonly Fault[], look: Look): Conclusion | undefined {
    const { now } = look;
    const hasSoundPod =
      proven.length > 0 || awaited.some(({ pods }) => pods.some((pod) => isServing(pod) && !pod.restarts));
    const failsEverywhere = !hasSoundPod && now >= revisionFailsAt([...this.#failedAt.values()]);
    const isOverdue = ({ id, rule, graceMs }: Fault) =>
      now >= (this.#firstSeenAt.get(`${id} ${rule}`) ?? now) + graceMs;
    const faults = obstacles.filter((fault) => isOverdue(fault) || (failsEverywhere && isOwnFailure(fault)));
    if (faults.length === 0) return undefined;

    const nodes = faults.flatMap(({ nodeName }) => nodeName ?? []);
    const failure =
      nodes.length > 0
        ? failed('faults', `fails on ${countOf(nodes.length, 'node')}: ${someOf(nodes)}`)
        : failed('stalled', 'has stalled');
    return { ...failure, faults, ...this.#wayBackFor(faults, look) };
  }

  /** Going back cures nothing that lies with a node, the controller or another daemon. */
  #wayBackFor(faults: readonly Fault[], look: Look): Pick<Verdict, 'changes' | 'nextStep'> {
    const mayBeOfTemplate = (fault: Fault) =>
      (fault.pod !== undefined || isFailure(fault)) && !hasOutsideCause(fault) && !isStaleCacheFault(fault);
    return faults.some(mayBeOfTemplate) ? this.#wayBack(look) : {};
  }

  #progress({ proven, awaited, passedOver }: Nodes, obstacles: readonly Fault[], look: Look): Conclusion {
    if (awaited.length > 0) {
      const summary = `has proved itself on ${proven.length} of ${countOf(proven.length + awaited.length, 'node')}`;
      const isIdle = obstacles.length === 0 && awaited.every(({ kind }) => kind === 'outdated');
      const faults = isIdle ? stallByNode(look) : obstacles;
      return { state: 'waiting', summary, faults, ...this.#wayBackFor(faults.filter(isFailure), look) };
    }
    // One node may die by chance. But a template that takes its nodes down must not pass because they are lost.
    const down = passedOver.filter(({ kind }) => kind === 'down');
    if (down.length > 0 && down.length >= Math.min(proven.length, NODES_DOWN_OF_A_PATTERN)) {
      const summary = `may have taken down ${countOf(down.length, 'node')}: ${namesOf(down)}`;
      return { state: 'waiting', summary, ...this.#wayBack(look) };
    }
    if (proven.length === 0) return { state: 'waiting', summary: 'has no node that can be waited for' };
    return { state: 'proven', summary: `has proved itself on ${countOf(proven.length, 'node')}` };
  }
}
