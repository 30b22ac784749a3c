import { condition, daemonSet, EVERYTHING, node, taint, unboundPod } from '../objects.ts';

export const COMPUTE_TYPE = 'eks.amazonaws.com/compute-type';
export const everywhere = daemonSet({ template: { tolerations: EVERYTHING } });
export const notReady = (age) => condition('Ready', 'False', age, { reason: 'KubeletNotReady' });
export const tainted = (key, fields = {}) => node('a', { taints: [taint(key)], ...fields });
export const using = (resources) => ({ containers: [{ name: 'main', resources }] });
export const cpu = (amount) => using({ requests: { cpu: amount } });
export const refusedBy = (reason) => `0/1 nodes are available: 1 ${reason}.`;
const NO_CPU = refusedBy('Insufficient cpu');
export const crowdedOut = (fields = {}) => unboundPod('a', { spec: cpu('200m'), message: NO_CPU, ...fields });
