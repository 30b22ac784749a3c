import { GetParameterError } from '@aws-lambda-powertools/parameters/errors';
import { SecretsProvider } from '@aws-lambda-powertools/parameters/secrets';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type * as z from 'zod';
import { getOrMake } from '../base/memo.ts';
import { parseSecretArn } from '../base/secret-arn.ts';
import { MINUTE_MS, SECOND_MS } from '../base/time.ts';
import { clientOptions } from './client-options.ts';

/** How long a secret is cached, and so how soon a rotation takes effect. */
const DEFAULT_MAX_AGE_MS = 5 * MINUTE_MS;

/** Reads a secret that holds a JSON object. No error contains its value, and no failure is cached. */
export type SecretReader = <Value>(id: string, schema: z.ZodType<Value>) => Promise<Value>;

/** The secret could be read, but does not hold what it should. */
export class UnusableSecret extends Error {
  override readonly name = 'UnusableSecret';
}

// Powertools' own JSON transform is not used, because its error quotes the text that failed to parse.
function parseJson(text: unknown): unknown {
  try {
    return typeof text === 'string' ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

async function readFrom<Value>(provider: SecretsProvider, id: string, schema: z.ZodType<Value>, maxAgeMs: number) {
  const text = await provider.get(id, { maxAge: maxAgeMs / SECOND_MS }).catch((error: unknown) => {
    // Callers tell a missing secret from a denied one by the SDK's error.
    throw error instanceof GetParameterError ? error.cause : error;
  });
  const result = schema.safeParse(parseJson(text));
  if (result.success) return result.data;

  // A corrected secret must take effect at once, and Powertools cannot evict a single entry.
  provider.clearCache();
  const fields = result.error.issues.map(({ path }) => path.join('.')).join(', ');
  throw new UnusableSecret(
    fields ? `the secret ${id} lacks a valid ${fields}` : `the secret ${id} is not a JSON object`,
  );
}

/** A reader keeps its login and its cache, so each account of a fleet needs its own. */
export function secretReader(maxAgeMs = DEFAULT_MAX_AGE_MS): SecretReader {
  const providers = new Map<string | undefined, SecretsProvider>();
  return (id, schema) => {
    // Secrets Manager finds a secret only in its own region, even by its ARN.
    const region = parseSecretArn(id)?.region;
    const newProvider = () => new SecretsProvider({ clientConfig: { ...clientOptions, ...(region && { region }) } });
    return readFrom(getOrMake(providers, region, newProvider), id, schema, maxAgeMs);
  };
}

/** Fails if the secret exists. */
export async function createSecret(Name: string, value: object): Promise<void> {
  await new SecretsManagerClient(clientOptions).send(
    new CreateSecretCommand({ Name, SecretString: JSON.stringify(value) }),
  );
}
