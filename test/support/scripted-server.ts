import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { KubernetesApi } from '../../lib/kubernetes/api.ts';
import { PROTOBUF, type ListSchema } from '../../lib/kubernetes/protobuf/list.ts';
import { encodeItem, encodeList } from './protobuf.ts';

export const aStatus = (code: number, message: string, details?: object) => ({
  kind: 'Status',
  code,
  message,
  details,
});

/** `/apis/apps/v1/daemonsets` gives `daemonsetList`, since a path does not show where the capitals go. */
export const listKindAt = (path: string) =>
  `${path
    .replace(/.*\//, '')
    .replace(/ies$/, 'y')
    .replace(/(?<=ss)es$|s$/, '')}List`;

/** One request, which stays unanswered until the test answers it. */
export class Exchange {
  readonly query: Record<string, string>;
  readonly headers: IncomingMessage['headers'];
  readonly body: string;
  readonly closed: Promise<unknown>;
  readonly #path: string;
  readonly #response: ServerResponse;

  constructor(url: URL, request: IncomingMessage, body: string, response: ServerResponse) {
    this.query = Object.fromEntries(url.searchParams);
    this.headers = request.headers;
    this.body = body;
    this.closed = once(response, 'close');
    this.#path = url.pathname;
    this.#response = response;
  }

  /** Text and bytes are sent as they are, anything else as JSON. */
  answer(body: unknown, status = 200, headers = {}) {
    const isEncoded = typeof body === 'string' || Buffer.isBuffer(body);
    this.#response.writeHead(status, headers).end(isEncoded ? body : JSON.stringify(body));
  }

  refuse(code: number, message = 'refused', headers = {}) {
    this.answer(aStatus(code, message), code, headers);
  }

  list(items: object[], resourceVersion = '1', next?: string) {
    this.answer({ kind: listKindAt(this.#path), metadata: { resourceVersion, continue: next }, items });
  }

  /** Starts a page in protobuf. What it returns sends the next item, and with the last one ends the page. */
  beginList(schema: ListSchema<unknown>, items: object[], next?: string) {
    const encoded = items.map((item) => encodeItem(schema, item));
    const [head, ...rest] = encodeList(schema, { continue: next }, encoded);
    this.#response.writeHead(200, { 'Content-Type': PROTOBUF }).write(head);
    return () => (rest.length > 1 ? this.#response.write(rest.shift()) : this.#response.end(rest.shift()));
  }

  /** Starts a successful response, and leaves it open. */
  open(headers = {}) {
    this.#response.writeHead(200, headers).flushHeaders();
    return this;
  }

  write(chunk: string | Buffer) {
    this.#response.write(chunk);
    return this;
  }

  event(type: string, object: object) {
    return this.write(`${JSON.stringify({ type, object })}\n`);
  }

  end() {
    this.#response.end();
  }

  reset() {
    this.#response.socket?.resetAndDestroy();
  }
}

/** A loopback server whose script is the test itself: `(await server.next('GET /api/v1/nodes')).list([])`. */
export class ScriptedServer {
  /** The route of each request so far. A watch has the verb WATCH. */
  readonly routes: string[] = [];
  readonly #unclaimed = new Map<string, Exchange[]>();
  readonly #server = createServer((request, response) => void this.#receive(request, response));

  static async start() {
    const server = new ScriptedServer();
    await once(server.#server.setMaxListeners(0).listen(0, '127.0.0.1'), 'listening');
    return server;
  }

  get url() {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  api(headers = {}) {
    return new KubernetesApi({ server: this.url, authenticate: async () => ({ headers }) });
  }

  async next(route: string): Promise<Exchange> {
    for (;;) {
      const exchange = this.#unclaimed.get(route)?.shift();
      if (exchange) return exchange;
      await once(this.#server, route);
    }
  }

  async close() {
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    await closed;
  }

  async #receive(request: IncomingMessage, response: ServerResponse) {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const url = new URL(request.url ?? '', 'http://127.0.0.1');
    const route = `${url.searchParams.has('watch') ? 'WATCH' : request.method} ${url.pathname}`;
    this.routes.push(route);
    this.#unclaimed.set(route, [...(this.#unclaimed.get(route) ?? []), new Exchange(url, request, body, response)]);
    this.#server.emit(route);
  }
}
