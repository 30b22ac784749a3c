import { names } from '../config/names.ts';
import type { Settings } from '../config/settings.ts';
import { DRAIN, drainAccess, pipelineMayDrain } from '../drain/access.ts';
import { holdManifests } from '../drain/hold.ts';
import type { Access } from '../remedies/access.ts';
import type { Manifest } from './identity.ts';

export const drainAccounts = (settings: Settings): { account: string; access: Access }[] =>
  pipelineMayDrain(settings) ? [{ account: names.remedyAccount(DRAIN), access: drainAccess }] : [];

/** No account of ours may write an admission policy, so the pipeline depends on finding the hold installed. */
export const drainManifests = (settings: Settings): Manifest[] => (pipelineMayDrain(settings) ? holdManifests : []);
