import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import {
  validateExecCredentialPluginPolicy,
  type ExecCredentialPluginPolicy,
} from '@kubernetes/client-node/dist/exec_credential_policy.js';
import * as z from 'zod';
import { decodeText } from '../../base/encoding.ts';
import { InputError, messageOf } from '../../base/errors.ts';
import { parseYaml } from '../../base/yaml.ts';
import type { Context } from './files.ts';
import type { Impersonation } from './impersonation.ts';

/** Nothing, if the user has no kuberc. The client's own reader refuses the v1alpha1 files that kubectl accepts. */
function readKuberc<Value>(interpret: (documents: unknown[], file: string) => Value): Value | undefined {
  const { KUBERC = '', KUBECTL_KUBERC } = process.env;
  if (KUBERC === 'off' || KUBECTL_KUBERC === 'false') return undefined;
  const file = KUBERC || join(homedir(), '.kube', 'kuberc');
  if (!KUBERC && !existsSync(file)) return undefined;
  try {
    return interpret(parseYaml(decodeText(readFileSync(file))), file);
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new InputError(`the kuberc ${file} cannot be used: ${why}`, { cause: error });
  }
}

const statesPolicy = (document: unknown): document is ExecCredentialPluginPolicy =>
  typeof document === 'object' &&
  document !== null &&
  ('credentialPluginPolicy' in document || 'credentialPluginAllowlist' in document);

/** Which credential plugins the user's kuberc allows. One that cannot be read allows none. */
export const readPluginPolicy = (): ExecCredentialPluginPolicy | undefined =>
  readKuberc((documents) => {
    const policy = documents.find(statesPolicy);
    validateExecCredentialPluginPolicy(policy);
    return policy;
  });

// v1alpha1 says `overrides` and `flags` where v1beta1 says `defaults` and `options`.
const optionList = z.array(z.object({ name: z.string(), default: z.coerce.string().default('') })).nullish();
const commandList = z.array(z.object({ command: z.string(), options: optionList, flags: optionList })).nullish();
const preferences = z.object({ defaults: commandList, overrides: commandList }).nullish();

const readDefaults = () =>
  readKuberc((documents, file) =>
    documents
      .map((document) => preferences.parse(document))
      .flatMap((each) => each?.defaults ?? each?.overrides ?? [])
      .flatMap(({ command, options, flags }) =>
        (options ?? flags ?? []).map(({ name, default: value }) => ({ file, command: command.trim(), name, value })),
      ),
  );

/** The flags that say which cluster and user are meant. */
export interface LoginChoice extends Impersonation {
  kubeconfig?: string;
  context?: string;
  /** The command changes nothing, so the defaults for changing a cluster do not concern it. */
  onlyReads?: boolean;
}

/** The commands of kubectl that change a cluster in the ways that everynode does. */
const CHANGING = ['annotate', 'apply', 'cordon', 'create', 'delete', 'drain', 'label', 'patch', 'taint', 'uncordon'];

/** We have no flags for these. A context says them all. */
const PARTS_OF_A_CONTEXT = ['cluster', 'server', 'user', 'token', 'username', 'client-certificate'];

/** The flag that would settle it, if this default leads elsewhere than the context does and the user gave no such flag. */
function flagAgainst(name: string, value: string, context: Context, choice: LoginChoice): string | undefined {
  const { user, kubeconfig } = context;
  const unless = (isSettled: unknown, flag = name) => (isSettled ? undefined : `--${flag}`);
  if (value === '') return undefined;
  switch (name) {
    case 'kubeconfig':
      return unless(choice.kubeconfig ?? (kubeconfig && resolve(kubeconfig) === resolve(value)));
    case 'context':
      return unless(choice.context ?? context.name === value);
    case 'as':
      return unless(choice.as ?? user.as === value);
    case 'as-group':
      return unless(choice.asGroup ?? user['as-groups']?.includes(value));
    default:
      return PARTS_OF_A_CONTEXT.includes(name) ? unless(choice.context, 'context') : undefined;
  }
}

/** Defaults are given for each command of kubectl, and none of ours is exactly one of those, so the user must choose. */
export function requireNoOtherDefault(context: Context, choice: LoginChoice): void {
  const commands = choice.onlyReads ? ['get'] : ['get', ...CHANGING];
  for (const { file, command, name, value } of readDefaults() ?? []) {
    const flag = commands.includes(command) ? flagAgainst(name, value, context, choice) : undefined;
    if (flag === undefined) continue;
    // A token, or an address with a login in it, must not be shown.
    const given = PARTS_OF_A_CONTEXT.includes(name) ? `a --${name}` : `--${name}=${value}`;
    throw new InputError(
      `add ${flag} to say which you mean: ${file} gives kubectl ${command} ${given} by default, and everynode applies no such defaults. KUBERC=off ignores the whole file.`,
    );
  }
}
