import { aDaemonSet, type Lab } from '../lab/index.ts';
import { showCommand, type Narrator } from './narrator.ts';

export const NODES = ['worker-1', 'worker-2', 'worker-3'];

export const cni = aDaemonSet('cni', {
  namespace: 'kube-system',
  priorityClassName: 'system-node-critical',
  hostNetwork: true,
  tolerations: [{ operator: 'Exists' }],
});

/** The defaults, with minutes cut to seconds. */
export const settings = {
  cluster: 'demo',
  mode: 'enforce',
  grace: { missing: '3s' },
  remedies: { verifyEvery: '1s' },
};

export type Scene = (lab: Lab, narrator: Narrator) => Promise<void>;

export async function kubectl(lab: Lab, ...args: string[]): Promise<void> {
  showCommand(`kubectl ${args.join(' ')}`, await lab.cluster.kubectl(...args));
}
