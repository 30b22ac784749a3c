import { request as httpRequest, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import { request as httpsRequest, type RequestOptions } from 'node:https';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { unconditional, type Permit } from '../base/permit.ts';
import { SECOND_MS } from '../base/time.ts';
import {
  BadPage,
  bytesOf,
  decompressed,
  explanationIn,
  isProtobuf,
  readPage,
  type Answer,
  type Compact,
  type Page,
  type PageOptions,
} from './answer.ts';
import { ServerClock } from './clock.ts';
import type { Connection } from './connection.ts';
import { ClusterError, hasStatus, UnreachableError } from './errors.ts';
import { PROTOBUF } from './protobuf/list.ts';
import type { ListMetadata } from './protobuf/meta.ts';
import { isThrottling, isTimeout, isTransient, retrying, type RetryPolicy } from './retries.ts';

export type Query = Readonly<Record<string, string | undefined>>;

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Query;
  body?: unknown;
  /** A PATCH is a JSON merge patch unless this says otherwise. */
  contentType?: string;
  /** An encoding to prefer to JSON. */
  prefer?: string;
  signal?: AbortSignal;
}

export interface ListOptions<Item> extends Pick<PageOptions<Item>, 'schema'> {
  signal?: AbortSignal;
}

interface PendingPage<Kept> {
  head: Promise<ListMetadata | undefined>;
  page: Promise<Page<Kept>>;
}

const REQUEST_DEADLINE_MS = 30 * SECOND_MS;
const CLOCK_DEADLINE_MS = 5 * SECOND_MS;
const PAGE_SIZE = 500;

/** Built on Node's own HTTP client, since the stock client's typed calls drop unknown fields and have no deadline. */
export class KubernetesApi {
  readonly connection: Connection;
  readonly clock: ServerClock;
  readonly #permit: Permit;
  #hasAnswered = false;
  // A timeout may be one dead connection, so it is retried, unless the server has never answered.
  readonly #mayReadAgain = (error: unknown) => isTransient(error) && (this.#hasAnswered || !isTimeout(error));

  constructor(connection: Connection, permit = unconditional, clock = new ServerClock()) {
    this.#permit = permit;
    this.connection = connection;
    this.clock = clock;
  }

  /** A client of the same server, each of whose writes needs this permit. */
  withPermit(permit: Permit): KubernetesApi {
    return new KubernetesApi(this.connection, permit, this.clock);
  }

  /** For a caller that needs the time before its first request. A failure is left for that request to report. */
  async setClock(): Promise<void> {
    if (this.clock.isSet) return;
    await this.connection.renewal?.logIn();
    await this.get('/version', {}, AbortSignal.timeout(CLOCK_DEADLINE_MS)).catch(() => undefined);
  }

  /** Resolves once a successful response starts. The caller owns the stream, and its deadline. */
  async open(request: ApiRequest): Promise<Readable> {
    return (await this.openEncoded(request)).body;
  }

  /** For a request that prefers protobuf, which a server or a proxy may still answer in JSON. */
  async openEncoded(request: ApiRequest): Promise<{ isProtobuf: boolean; body: Readable }> {
    const response = await this.#accepted(request);
    return { isProtobuf: isProtobuf(response), body: decompressed(response) };
  }

  /** Sent again only after throttling or a 401, because a write that failed in any other way may have taken effect. */
  send<Result = unknown>(request: ApiRequest): Promise<Result> {
    return this.#retrying(() => this.#call<Result>(request), isThrottling, request.signal);
  }

  get<Result>(path: string, query?: Query, signal?: AbortSignal): Promise<Result> {
    return this.#retrying(() => this.#call<Result>({ method: 'GET', path, query, signal }), this.#mayReadAgain, signal);
  }

  async find<Result>(path: string): Promise<Result | undefined> {
    try {
      return await this.get<Result>(path);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Every page is of one snapshot. If that expires midway, this throws the 410 rather than mix two. */
  async *pages<Item, Kept>(
    path: string,
    query: Query,
    compact: Compact<Item, Kept>,
    options: ListOptions<Item> = {},
  ): AsyncGenerator<Page<Kept>> {
    const { schema, signal } = options;
    const abandoned = new AbortController();
    const request = {
      method: 'GET',
      path,
      prefer: schema && PROTOBUF,
      signal: AbortSignal.any([abandoned.signal, ...(signal ? [signal] : [])]),
    } as const;
    const ask = (token?: string): PendingPage<Kept> => {
      const paged = { ...request, query: { limit: `${PAGE_SIZE}`, ...query, continue: token } };
      const head = Promise.withResolvers<ListMetadata | undefined>();
      const read = () => this.#readPage(paged, compact, { schema, onHead: head.resolve });
      const page = this.#retrying(read, this.#mayReadAgain, request.signal);
      // A page that is fetched ahead may fail before anything waits for it.
      void page.catch(() => undefined).then(() => head.resolve(undefined));
      return { head: head.promise, page };
    };

    try {
      for (let pending: PendingPage<Kept> | undefined = ask(); pending;) {
        // The server prepares the next page while this one arrives.
        const nextToken: string | undefined = (await pending.head)?.continue;
        const ahead: PendingPage<Kept> | undefined = nextToken ? ask(nextToken) : undefined;

        const page: Page<Kept> = await pending.page;
        yield page;
        // A first page that had to be read again is of a later snapshot than the one that was fetched ahead.
        const token = page.metadata?.continue;
        pending = token ? (token === nextToken ? ahead : ask(token)) : undefined;
      }
    } catch (error) {
      throw error instanceof BadPage ? this.#unreachable(request, error) : error;
    } finally {
      abandoned.abort();
    }
  }

  async list<Item, Kept>(
    path: string,
    query: Query,
    compact: Compact<Item, Kept>,
    options?: ListOptions<Item>,
  ): Promise<Kept[]> {
    return (await Array.fromAsync(this.pages(path, query, compact, options))).flatMap(({ kept }) => kept);
  }

  #retrying<Result>(call: () => Promise<Result>, mayRetry: RetryPolicy['mayRetry'], signal?: AbortSignal) {
    const { renewal } = this.connection;
    const attempt = renewal ? () => renewal.logIn().then(call) : call;
    return retrying(attempt, { mayRetry, renewable: renewal !== undefined, signal });
  }

  async #call<Result>(request: ApiRequest): Promise<Result> {
    const body = await bytesOf(await this.#download(request, AbortSignal.timeout(REQUEST_DEADLINE_MS)));
    try {
      return JSON.parse(body.toString()) as Result;
    } catch (error) {
      throw this.#unreachable(request, new Error('the answer is not JSON', { cause: error }));
    }
  }

  /** The deadline is on silence and not on the whole page, since pages are large and two are read at once. */
  async #readPage<Item, Kept>(request: ApiRequest, compact: Compact<Item, Kept>, options: PageOptions<Item>) {
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(), REQUEST_DEADLINE_MS);
    try {
      const answer = await this.#download(request, silence.signal, () => timer.refresh());
      return await readPage(answer, posix.basename(request.path), compact, options);
    } finally {
      clearTimeout(timer);
    }
  }

  async #download(request: ApiRequest, deadline: AbortSignal, onData?: () => void): Promise<Answer> {
    const bounded = { ...request, signal: request.signal ? AbortSignal.any([request.signal, deadline]) : deadline };
    return this.#answerOf(await this.#accepted(bounded), bounded, onData);
  }

  async #accepted(request: ApiRequest): Promise<IncomingMessage> {
    const options = await this.connection.authenticate();
    const sentAt = Date.now();
    const response = await this.#exchange(request, options);
    this.clock.note(response.headers.date, sentAt);
    this.#hasAnswered = true;
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;

    if (status === 401) this.connection.renewal?.forget(options);
    const explanation = await explanationIn(this.#answerOf(response, request));
    const retryAfter = Number(response.headers['retry-after']);
    const retryAfterMs = retryAfter >= 0 ? retryAfter * SECOND_MS : undefined;
    throw new ClusterError(`${request.method} ${request.path}`, status, explanation, retryAfterMs);
  }

  async #exchange(request: ApiRequest, options: RequestOptions): Promise<IncomingMessage> {
    const { method, path, query = {}, body, contentType, prefer } = request;
    const url = new URL(this.connection.server.replace(/\/+$/, '') + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value);

    // Node would encode the headers along with a body that is a string, and garble a user's name that is not ASCII.
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const headers: OutgoingHttpHeaders = {
      ...(options.headers as OutgoingHttpHeaders | undefined),
      Accept: prefer ? `${prefer}, application/json` : 'application/json',
      'Accept-Encoding': this.connection.disableCompression ? 'identity' : 'gzip',
      'User-Agent': 'everynode',
      ...(payload !== undefined && {
        'Content-Type': contentType ?? (method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'),
        'Content-Length': payload.length,
      }),
    };
    // The permit is checked on every try, and after fetching credentials, which can be slow.
    const signal = method === 'GET' ? request.signal : await this.#permitted(request);
    const start = url.protocol === 'http:' ? httpRequest : httpsRequest;
    return new Promise((resolve, reject) => {
      start(url, { ...options, method, headers, signal }, resolve)
        .on('error', (error) => reject(this.#unreachable(request, error)))
        .end(payload);
    });
  }

  async #permitted({ signal }: ApiRequest): Promise<AbortSignal> {
    return AbortSignal.any([await this.#permit(), ...(signal ? [signal] : [])]);
  }

  #answerOf(response: IncomingMessage, request: ApiRequest, onData?: () => void): Answer {
    return { isProtobuf: isProtobuf(response), body: this.#bodyOf(response, request, onData) };
  }

  async *#bodyOf(response: IncomingMessage, request: ApiRequest, onData?: () => void): Answer['body'] {
    try {
      for await (const chunk of decompressed(
        response,
        Number(request.query?.limit ?? Infinity),
      ) as AsyncIterable<Buffer>) {
        onData?.();
        yield chunk;
      }
    } catch (error) {
      throw this.#unreachable(request, error as Error);
    }
  }

  #unreachable({ method, path, signal }: ApiRequest, cause: NodeJS.ErrnoException): UnreachableError {
    const why = signal?.aborted ? 'no answer in time' : cause.message || (cause.code ?? cause.name);
    return new UnreachableError(`${method} ${path} on ${this.connection.server}: ${why}`, { cause });
  }
}
