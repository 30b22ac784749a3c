/** The annotations and labels that everynode reads or writes on cluster objects. */
export const marks = {
  ignore: 'everynode/ignore',
  handsOff: 'everynode/hands-off',
  requiredOn: 'everynode/required-on',
  drain: 'everynode/drain',
  drainState: 'everynode/drain-state',
  /** A label, and a NoSchedule taint whose `timeAdded` says since when. */
  held: 'everynode/held',
  nudged: 'everynode/nudged',
} as const;
