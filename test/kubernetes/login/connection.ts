import { kubeconfigConnection } from '../../../lib/kubernetes/kubeconfig.ts';
import { LOOPBACK } from '../../lab/ports.ts';
import type { Workspace } from '../../lab/workspace.ts';

/** By way of a kubeconfig that holds this one user. */
export function connectionAs(files: Workspace, user: object, { cluster = {}, flags = {} } = {}) {
  const config = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster: { server: `https://${LOOPBACK}`, ...cluster } }],
    users: [{ name: 'test', user }],
  };
  return kubeconfigConnection({ kubeconfig: files.write('config', JSON.stringify(config)), ...flags });
}
