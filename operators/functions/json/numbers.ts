/** DuckDB respells each number that passes through a JSON function. So do we, unless that would change its value. */
import { type Json, JsonNumber, JsonObject } from './parse.ts';

function isWhole({ text }: JsonNumber): boolean {
  return /^-?\d+$/.test(text);
}

/** The type that `json_type` reports. */
export function typeOfNumber(number: JsonNumber): 'UBIGINT' | 'BIGINT' | 'DOUBLE' {
  if (!isWhole(number) || number.text.length > 21) return 'DOUBLE';
  const value = BigInt(number.text);
  if (number.text.startsWith('-')) return value >= -(2n ** 63n) ? 'BIGINT' : 'DOUBLE';
  return value < 2n ** 64n ? 'UBIGINT' : 'DOUBLE';
}

export function significantDigits(text: string): string {
  const digits = text.split(/e/i)[0].replaceAll(/\D/g, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end).replace(/^0+/, '');
}

export function respelled(number: JsonNumber): string {
  const { text } = number;
  if (isWhole(number)) return text === '-0' ? '0' : text;
  const value = Number(text);
  const shortest = Object.is(value, -0) ? '-0' : String(value).replace('+', '');
  if (!Number.isFinite(value) || significantDigits(shortest) !== significantDigits(text)) return text;
  return /[.e]/.test(shortest) ? shortest : `${shortest}.0`;
}

export function withNumbersRespelled(json: Json): Json {
  if (json instanceof JsonNumber) return new JsonNumber(respelled(json));
  if (Array.isArray(json)) return json.map(withNumbersRespelled);
  if (!(json instanceof JsonObject)) return json;
  return new JsonObject(json.entries.map(([key, value]) => [key, withNumbersRespelled(value)]));
}
