/** The annotations and labels that everynode reads or writes on cluster objects. */
export const marks = {
  ignore: 'everynode/ignore',
  handsOff: 'everynode/hands-off',
  nudged: 'everynode/nudged',
} as const;
