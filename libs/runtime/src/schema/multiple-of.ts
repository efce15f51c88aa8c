import { str, type FuncKeywordDefinition } from 'ajv';

/** The shortest decimal that reads as this number: `digits` times ten to the `exponent`. */
function toDecimal(value: number): { digits: bigint; exponent: number } {
  const [, whole, fraction, exponent] = /^(-?\d)\.?(\d*)e(.+)$/.exec(value.toExponential())!;
  return { digits: BigInt(whole! + fraction!), exponent: Number(exponent) - fraction!.length };
}

function isMultiple(divisor: number, value: number): boolean {
  // Also lets a computed value pass, such as 35 * 0.01, which is 0.35000000000000003.
  const quotient = value / divisor;
  if (Number.isInteger(quotient) && Math.abs(quotient) < 1e21) return true;
  if (!Number.isFinite(divisor)) return false;
  const [one, other] = [toDecimal(value), toDecimal(divisor)];
  const least = Math.min(one.exponent, other.exponent);
  const scaled = ({ digits, exponent }: typeof one) => digits * 10n ** BigInt(exponent - least);
  return scaled(one) % scaled(other) === 0n;
}

/** Ajv's own keyword only divides in binary, where 19.99 is no multiple of 0.01. */
export const MULTIPLE_OF: FuncKeywordDefinition = {
  keyword: 'multipleOf',
  type: 'number',
  schemaType: 'number',
  validate: isMultiple,
  errors: false,
  error: { message: ({ schemaCode }) => str`must be multiple of ${schemaCode}` },
};
