import type { RequestOptions } from 'node:https';
import { InputError } from '../base/errors.ts';
import { UNKNOWN_CONTEXT } from '../base/names.ts';
import type { Connection } from './connection.ts';
import { CredentialCache, type Credentials } from './login/credentials.ts';
import { findContext, type Context } from './login/files.ts';
import { impersonationHeaders } from './login/impersonation.ts';
import { requireNoOtherDefault, type LoginChoice } from './login/kuberc.ts';
import { credentialSourceOf, type CredentialSource, type TakeTurn } from './login/sources.ts';
import { transportTo } from './login/transport.ts';

export interface KubeconfigChoice extends LoginChoice {
  /** Set where several clusters are read at once. */
  takeTurn?: TakeTurn;
  /** Ends the requests that are under way, and refuses new ones. */
  signal?: AbortSignal;
  /** One that was already made from this choice, and has its login. */
  connection?: KubeconfigConnection;
}

export interface KubeconfigConnection extends Connection {
  context: string;
  /** The names of all contexts of the kubeconfig. */
  contexts: readonly string[];
  /** The context's own, if it has one. */
  namespace?: string;
  /** Leads to the same cluster from another shell, and after the current context has changed. */
  pinned: KubeconfigChoice;
}

const NO_CREDENTIALS: CredentialSource = { fetch: () => Promise.resolve({}), renewable: false };

const addressOf = ({ cluster: { server } }: Context) => (server.includes('://') ? server : `https://${server}`);

function serverOf(context: Context): URL {
  const { name } = context;
  const url = URL.parse(addressOf(context));
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new InputError(`the server of "${name}" in the kubeconfig is not an http or https address.`);
  }
  // Messages name the server.
  if (url.username || url.password) {
    throw new InputError(`the server of "${name}" has a login in its address. Move that to the kubeconfig's user.`);
  }
  return url;
}

/** Connects to the cluster that kubectl would, as the same user. docs/connecting.md has the rules. */
export function kubeconfigConnection(choice: KubeconfigChoice = {}): KubeconfigConnection {
  const context = findContext(choice.kubeconfig, choice.context);
  requireNoOtherDefault(context, choice);
  const server = serverOf(context);
  const transport = transportTo(server, context);
  const impersonation = impersonationHeaders(context.user, choice);
  // As in kubectl, no credential crosses plain HTTP. `kubectl proxy` adds its own.
  const source = server.protocol === 'https:' ? credentialSourceOf(context, choice.takeTurn) : NO_CREDENTIALS;
  const cache = new CredentialCache(source.fetch);
  const sentWith = new WeakMap<RequestOptions, Credentials>();
  choice.signal?.addEventListener('abort', () => transport.agent.destroy());

  return {
    server: addressOf(context),
    context: context.name,
    contexts: context.allNames ?? [],
    namespace: context.namespace,
    pinned: {
      kubeconfig: context.kubeconfig,
      context: context.inCluster ? UNKNOWN_CONTEXT : context.name,
      as: choice.as,
      asGroup: choice.asGroup,
    },
    disableCompression: context.cluster['disable-compression'],
    async authenticate() {
      const credentials = await cache.get();
      choice.signal?.throwIfAborted();
      const { authorization, cert, key } = credentials;
      const headers = { ...impersonation, ...(authorization && { Authorization: authorization }) };
      const options = { ...transport, cert, key, headers };
      sentWith.set(options, credentials);
      return options;
    },
    renewal: source.renewable
      ? { logIn: () => cache.get(), forget: (rejected) => cache.forget(sentWith.get(rejected)) }
      : undefined,
  };
}
