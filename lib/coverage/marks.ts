/** The annotations and labels that everynode reads or writes on cluster objects. */
export const marks = {
  ignore: 'everynode/ignore',
  handsOff: 'everynode/hands-off',
  requiredOn: 'everynode/required-on',
  drain: 'everynode/drain',
  drainState: 'everynode/drain-state',
  /** A label, and a NoSchedule taint whose `timeAdded` says since when. */
  held: 'everynode/held',
  /** On a Node: the DaemonSets whose pods we removed from it for good, as `v1 ID ID…`. */
  evicted: 'everynode/evicted',
  /** The progress of `drain --exec` on a node. On a Lease: the record of a run, and the label that finds it. */
  exec: 'everynode/exec',
  /** A PreferNoSchedule taint on the nodes that `drain --exec` has yet to work on. */
  waiting: 'everynode/waiting',
  /** The default key of the startup taint, which a node's own configuration sets. */
  starting: 'everynode/starting',
  /** On the Event of a lift: who lifted the startup taint, and without which daemons. */
  lift: 'everynode/lift',
  nudged: 'everynode/nudged',
} as const;

export const daemonSetsInEvictedMark = (mark: string | undefined): string[] | undefined => mark?.split(' ').slice(1);

export const evictedMarkWith = (
  { evictedDaemonSets = [] }: { evictedDaemonSets?: readonly string[] },
  ids: readonly string[],
): string => ['v1', ...new Set([...evictedDaemonSets, ...ids])].join(' ');
