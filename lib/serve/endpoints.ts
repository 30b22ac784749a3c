import type { IncomingMessage, Server } from 'node:http';
import { isIP, type AddressInfo } from 'node:net';
import { InputError, messageOf } from '../base/errors.ts';
import { printableLines } from '../base/printable.ts';
import { serveProbes, type Endpoints, type HttpResponse } from '../base/probe-server.ts';
import { blindPageOf } from '../html/live-page.ts';
import { blindMetricsOf, nodeSecondsMetricsOf } from '../scan/metrics.ts';
import type { ScanState } from './latest-scan.ts';
import type { Scanner } from './scanner.ts';

type Served = Pick<Scanner, 'latest' | 'nodeSeconds'>;

export interface ListenOptions {
  /** `*` for every interface. */
  address: string;
  port: number;
}

export interface EndpointOptions extends ListenOptions {
  /** The map names nodes and quotes the cluster's messages, and Prometheus needs only the metrics. */
  localMap?: boolean;
}

function describeBlindness({ because, lastJudgedAt }: ScanState & { kind: 'blind' }): string {
  const last = lastJudgedAt === undefined ? '' : `The last scan that succeeded began at ${lastJudgedAt}.\n`;
  return `everynode has no current view of the cluster: ${printableLines(because)}\n${last}`;
}

const isLoopback = (address = '') => /^(::ffff:)?127\./.test(address) || address === '::1';

function namesThisMachine(host = ''): boolean {
  const name = URL.parse(`http://${host}`)?.hostname.replace(/^\[|\]$/g, '') ?? '';
  return name === 'localhost' || isIP(name) !== 0;
}

function refusalOf({ method, headers }: IncomingMessage, server: Server): HttpResponse | undefined {
  if (method !== 'GET' && method !== 'HEAD')
    return { status: 405, body: 'only GET\n', headers: { Allow: 'GET, HEAD' } };
  // Any web page could otherwise read the map, by pointing a name of its own at the loopback address.
  if (isLoopback((server.address() as AddressInfo).address) && !namesThisMachine(headers.host)) {
    return { status: 403, body: 'on loopback, ask for localhost or an IP address\n' };
  }
  return undefined;
}

const isLocal = ({ socket, headers }: IncomingMessage) =>
  isLoopback(socket.localAddress) && namesThisMachine(headers.host);

const NOT_LOCAL: HttpResponse = { status: 403, body: 'the map is shown only on localhost: use kubectl port-forward\n' };

const HTML = { 'Content-Type': 'text/html; charset=utf-8' };

function homeOf(state: ScanState, { headers }: IncomingMessage): HttpResponse {
  if (state.kind === 'blind') {
    const reason = describeBlindness(state);
    // A browser gets a page, whose script shows the map once there is one.
    const isBrowser = headers.accept?.includes('text/html');
    return isBrowser ? { status: 503, body: blindPageOf(reason), headers: HTML } : { status: 503, body: reason };
  }
  const { etag, page } = state.scan;
  if (headers['if-none-match'] === etag) return { status: 304, body: '', headers: { ETag: etag } };
  return { status: 200, body: page(), headers: { ...HTML, ETag: etag } };
}

const endpointsOf = ({ latest, nodeSeconds }: Served, localMap = false): Endpoints => ({
  headers: { 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' },
  refusalOf,
  whyUnready() {
    const state = latest.state();
    return state.kind === 'blind' ? describeBlindness(state) : undefined;
  },
  async metrics() {
    const state = latest.state();
    const gauges = state.kind === 'blind' ? await blindMetricsOf(state.lastJudgedAt) : state.scan.metrics;
    return `${gauges}\n${await nodeSecondsMetricsOf(nodeSeconds.totals())}`;
  },
  home: (request) => (localMap && !isLocal(request) ? NOT_LOCAL : homeOf(latest.state(), request)),
});

export async function serveEndpoints(served: Served, { address, port, localMap }: EndpointOptions): Promise<Server> {
  try {
    return await serveProbes(endpointsOf(served, localMap), { host: address === '*' ? undefined : address, port });
  } catch (error) {
    throw new InputError(`cannot listen: ${messageOf(error)}. Choose another --address or --port.`, { cause: error });
  }
}
