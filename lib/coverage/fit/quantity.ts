const QUANTITY = /^([+-]?)(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;
const DECIMAL_EXPONENTS: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};

/** A Kubernetes quantity times ten to the power of `scale`, rounded away from zero as Kubernetes does. */
export function parseQuantity(text: string, scale = 0): bigint | undefined {
  const match = QUANTITY.exec(text);
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', binary, decimal = '', exponent] = match;

  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? 'KMGTPE'.indexOf(binary) + 1 : 0);
  const power = scale - fraction.length + (DECIMAL_EXPONENTS[decimal] ?? Number(exponent ?? 0));
  const factor = 10n ** BigInt(Math.abs(power));
  const magnitude = power >= 0 ? digits * factor : (digits + factor - 1n) / factor;
  return sign === '-' ? -magnitude : magnitude;
}

const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL_SUFFIXES = ['', 'k', 'M', 'G', 'T', 'P', 'E'];

function withSuffix(amount: bigint, base: bigint, suffixes: readonly string[]): string {
  const power = suffixes.findLastIndex((_, index) => amount % base ** BigInt(index) === 0n);
  return `${String(amount / base ** BigInt(power))}${suffixes[power] ?? ''}`;
}

const isInBytes = (resource: string) => /^(memory$|ephemeral-storage$|hugepages-)/.test(resource);

/** Never rounded, since "needs 1Gi, 1Gi free" would explain nothing. */
export function formatQuantity(resource: string, amount: bigint): string {
  if (resource === 'cpu') return amount % 1000n === 0n ? String(amount / 1000n) : `${String(amount)}m`;
  if (amount === 0n || !isInBytes(resource)) return String(amount);
  const [binary, decimal] = [withSuffix(amount, 1024n, BINARY_SUFFIXES), withSuffix(amount, 1000n, DECIMAL_SUFFIXES)];
  return decimal.length < binary.length ? decimal : binary;
}
