import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { printableLines } from '../../base/printable.ts';
import { timestamp } from '../../base/time.ts';
import { clientOf, connectionTo } from '../../kubernetes/connect.ts';
import { settingsFrom } from '../../pipeline/settings.ts';
import { targetOf, type ScanOptions } from '../../scan/scan.ts';
import { serveEndpoints, type EndpointOptions } from '../../serve/endpoints.ts';
import { Scanner, STEP_MS } from '../../serve/scanner.ts';
import { WatchedCluster } from '../../serve/watched-cluster.ts';
import { exit } from '../exit.ts';
import { keepHeapSmall, keepTrimmingHeap } from '../heap.ts';

export interface ServeOptions extends Omit<ScanOptions, 'filename' | 'now'>, EndpointOptions {
  interval: number;
}

// Room for a whole scan. A full collection in the middle of one raises the peak, and frees little.
const HEAP_GROWTH_PERCENT = 50;

const log = (message: string) => console.error(printableLines(`${timestamp(Date.now())} ${message}`));

function urlOf({ address, family, port }: AddressInfo): string {
  return `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
}

export async function serve(options: ServeOptions): Promise<never> {
  keepHeapSmall(HEAP_GROWTH_PERCENT);
  // Bad settings or a missing kubeconfig end the command. A cluster that does not answer may come back.
  settingsFrom(options.config);
  const connection = await connectionTo(options);
  const { context } = connection;
  // After `kubectl config use-context`, the history and the counters must not go on with another cluster.
  const reconnect = async () => clientOf(await connectionTo({ ...options, context }));

  const cluster = new WatchedCluster(clientOf(connection), reconnect, options.namespace);
  const target = targetOf(options, connection.pinned);
  const { trim, makeRoom } = keepTrimmingHeap();
  const scanner = new Scanner(cluster, { ...options, source: context, target, makeRoom }, log);
  const server = await serveEndpoints(scanner, options);
  log(`Listening on ${urlOf(server.address() as AddressInfo)}`);
  // The first process of a container ignores a signal that it does not handle. Nothing here needs finishing.
  const stop = (): void => process.exit(exit.clean);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, stop);

  for (;;) {
    await scanner.step();
    // Before a request for the map adds its garbage to that of a scan.
    trim();
    await sleep(STEP_MS);
  }
}
