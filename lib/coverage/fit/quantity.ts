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
