import { inspect } from 'node:util';
import { InputError } from '../config/input-error.ts';
import { ClusterError, UnreachableError } from '../kubernetes/errors.ts';

/** A stack trace is shown only for what we did not foresee. */
export function explainFailure(error: unknown): string {
  if (error instanceof InputError || error instanceof ClusterError) return error.message;
  if (error instanceof UnreachableError) return `cannot reach the cluster: ${error.message}`;
  return inspect(error);
}
