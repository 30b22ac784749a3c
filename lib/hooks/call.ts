import { hash } from 'node:crypto';
import type { Hook } from '../config/hook-settings.ts';
import type { Finding } from '../pipeline/finding.ts';
import type { Parameters } from './parameters.ts';

/** One run of one hook. */
export interface Call {
  /** The same on every try, so that the other side can tell a repeat. */
  id: string;
  type: string;
  at: string;
  data: { version: 1; cluster: string; finding?: Finding };
  parameters: Parameters;
}

/** Resolves once the other side has accepted the call. Throws `Declined` where it is certain that nothing ran. */
export type HookCaller = (hook: Hook, call: Call) => Promise<void>;

/** In the form of a UUID, which is all that SSM takes for a client token. */
export function callId(cluster: string, hook: Hook, occasion: string): string {
  const digest = hash('sha256', JSON.stringify([cluster, hook.name, occasion]));
  return digest.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}
