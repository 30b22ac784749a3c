import type { Settings } from '../config/settings.ts';
import type { Access } from '../remedies/access.ts';
import type { Manifest } from './identity.ts';

export const drainAccounts: (settings: Settings) => { account: string; access: Access }[] = () => [];
export const drainManifests: (settings: Settings) => Manifest[] = () => [];
