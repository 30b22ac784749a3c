import { SECOND_MS } from '../base/time.ts';

export interface Lease {
  metadata: { name: string; uid: string; resourceVersion: string; annotations?: Record<string, string> };
  spec?: { holderIdentity?: string; leaseDurationSeconds?: number; renewTime?: string };
}

export const renewedAt = ({ spec }: Lease): number => Date.parse(spec?.renewTime ?? '') || 0;

export const lapsesAt = (lease: Lease): number =>
  renewedAt(lease) + (lease.spec?.leaseDurationSeconds ?? 0) * SECOND_MS;

/** The API server insists on six decimals. */
export const microTime = (at: number): string => new Date(at).toISOString().replace('Z', '000Z');
