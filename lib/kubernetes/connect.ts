import { KubernetesApi } from './api.ts';
import { ServerClock } from './clock.ts';
import type { KubeconfigChoice, KubeconfigConnection } from './kubeconfig.ts';

export async function connectionTo(choice: KubeconfigChoice): Promise<KubeconfigConnection> {
  if (choice.connection) return choice.connection;
  // Loaded late, because loading it takes longer than judging most dumps.
  const { kubeconfigConnection } = await import('./kubeconfig.ts');
  return kubeconfigConnection(choice);
}

// One clock for each API server, shared by its clients, so that each need not measure the offset again.
const clocks = new Map<string, ServerClock>();

export function clientOf(connection: KubeconfigConnection): KubernetesApi {
  const clock = clocks.get(connection.server) ?? new ServerClock();
  clocks.set(connection.server, clock);
  return new KubernetesApi(connection, undefined, clock);
}

export const connect = async (choice: KubeconfigChoice): Promise<KubernetesApi> => clientOf(await connectionTo(choice));
