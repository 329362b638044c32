/** `--param name=value`. The library finds `$1`, and a statement's first `?`, under the name `1`. */
import { InvalidArgumentError } from 'commander';
import { SqlError } from '../index.ts';

type ParameterValue = string | number | bigint;
export type NamedValues = Readonly<Record<string, ParameterValue>>;

const INTEGER = /^(0|-?[1-9]\d{0,37})$/;
const FRACTION = /^-?(0|[1-9]\d*)\.\d+$/;
/** A double holds any decimal of this many digits. */
const DOUBLE_DIGITS = 15;

export function addParameter(assignment: string, earlier: NamedValues = {}): NamedValues {
  const parts = /^(\w+)=(.*)$/s.exec(assignment);
  if (parts === null) throw new InvalidArgumentError('Expected name=value.');
  return { ...earlier, [parts[1].toLowerCase()]: parameterValue(parts[2]) };
}

/** What is not plainly a number stays text, which takes the type that the SQL wants: 00501 keeps its zeros. */
function parameterValue(text: string): ParameterValue {
  if (INTEGER.test(text)) return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
  if (FRACTION.test(text) && text.replace(/\D/g, '').length <= DOUBLE_DIGITS) return Number(text);
  return /^'(.*)'$/s.exec(text)?.[1] ?? text;
}

/** The library's error for a missing value knows nothing of the option. */
export function withParamHint(error: SqlError): SqlError {
  const { code, message, line, column } = error;
  const [, name] = /^Parameter \$(\w+) has no value$/.exec(message) ?? [];
  if (name === undefined) return error;
  return new SqlError(code, message, { line, column, hint: `Pass --param ${name}=VALUE.` });
}
