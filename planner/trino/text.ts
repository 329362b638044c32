/** Pieces of Trino's SQL. Each expression can stand as an operand, so one with an operator has parentheses. */
import { SqlError } from '../errors.ts';

/** How the message begins when a query there meets a value for which it cannot give our answer. */
export const UNSUPPORTED_VALUE = 'Bobbin cannot have Trino compute';

const CHEAP = /^([\w.]+(\[\d+\])*|(\w+ )?'[^']{0,40}')$/;

let variables = 0;

export function restartVariables(): void {
  variables = 0;
}

export function variable(): string {
  return `v${++variables}`;
}

export function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function textLiteral(text: string): string {
  const doubled = text.replaceAll("'", "''");
  if (!/\p{Cc}/u.test(text)) return `'${doubled}'`;
  return `U&'${doubled.replaceAll(/[\p{Cc}\\]/gu, (unit) => `\\${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}'`;
}

export function lambda(body: (parameter: string) => string): string {
  const parameter = variable();
  return `${parameter} -> ${body(parameter)}`;
}

export function each(array: string, change: (element: string) => string): string {
  return `transform(${array}, ${lambda(change)})`;
}

export function keep(array: string, test: (element: string) => string): string {
  return `filter(${array}, ${lambda(test)})`;
}

/** For a value that is used several times: it is written and computed once. */
export function given(value: string, use: (value: string) => string): string {
  return CHEAP.test(value) ? use(value) : `${each(`ARRAY[${value}]`, use)}[1]`;
}

export function givenAll(values: readonly string[], use: (...values: string[]) => string): string {
  const [first, ...rest] = values;
  if (first === undefined) return use();
  return given(first, (bound) => givenAll(rest, (...others) => use(bound, ...others)));
}

/** NULL if any of the values is. */
export function strictly(values: readonly string[], use: (...values: string[]) => string): string {
  return givenAll(
    values,
    (...bound) => `if(${bound.map((value) => `${value} IS NOT NULL`).join(' AND ')}, ${use(...bound)})`,
  );
}

export function failure(message: string): string {
  return `fail(${textLiteral(message)})`;
}

export function unsupportedValue(what: string): string {
  return failure(`${UNSUPPORTED_VALUE} ${what}`);
}

export function unsupported(construct: string): SqlError {
  return new SqlError('NOT_SUPPORTED', `${construct} cannot run on Trino`, {
    hint: "Run the query with engine = 'local'.",
  });
}
