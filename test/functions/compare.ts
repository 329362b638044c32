/** Calls a function on every combination of some values, here and in DuckDB, and compares types and answers. */
import { DuckDBInstance } from '@duckdb/node-api';
import { expect } from 'vitest';
import { formatDatum, parseDatum } from '../../operators/functions/casts/index.ts';
import { functions } from '../../operators/functions/index.ts';
import * as sql from '../../planner/index.ts';

export const duck = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
await duck.run("SET TimeZone = 'UTC'");

/** The values of one argument, as text. `null` is NULL. */
export const values = (type, texts) => ({
  type,
  texts: typeof texts === 'string' ? texts.split('|') : texts,
});
export const strings = (texts) => values(sql.VARCHAR, texts);
/** Values that DuckDB must see as constants, each in a query of its own. */
export const constants = (type, texts) => ({ ...values(type, texts), isConstant: true });

export const quoted = (text) => (text === null ? 'NULL' : `'${text.replaceAll("'", "''")}'`);
const product = (lists) =>
  lists.reduce((rows, list) => rows.flatMap((row) => list.map((x) => [...row, x])), [[]]);

function datumOf(text, type) {
  if (text === null || type.kind === 'varchar') return text;
  if (type.kind === 'blob') return new Uint8Array(Buffer.from(text));
  return sql.required(parseDatum(text, type), `${text} as ${sql.typeName(type)}`);
}

export function call(name, args) {
  const fn = functions.scalar(name);
  const { parameters, returns } = sql.required(fn.resolve(args), `form of ${name}`);
  return { kind: 'call', fn, type: returns, args: args.map((arg, at) => sql.castTo(arg, parameters[at])) };
}

/** The same value with its type's whole range, as a column has, so that no check is compiled away. */
function opaque({ value, type }) {
  const range = sql.rangeOfType(type);
  const [low, high] = [range?.min ?? value, range?.max ?? value].map((end) => sql.constant(end, type));
  return { kind: 'case', type, args: [sql.FALSE, low, sql.FALSE, high, sql.constant(value, type)] };
}

function spelling(name, args) {
  if (name.endsWith('like')) return `${args[0]} ${name} ${args.slice(1).join(' ESCAPE ')}`;
  if (/^\w/.test(name)) return `"${name}"(${args.join(', ')})`;
  return args.length === 1 ? `${name} ${args[0]}` : args.join(` ${name} `);
}

async function askDuckDb(name, columns, rows) {
  const typed = (text, at) => `${quoted(text)}::${sql.typeName(columns[at].type)}`;
  const answers = new Map();
  const key = (row) => JSON.stringify(row.filter((_, at) => columns[at].isConstant));
  for (const shared of new Set(rows.map(key))) {
    const group = rows.filter((row) => key(row) === shared);
    const expr = spelling(
      name,
      group[0].map((text, at) => (columns[at].isConstant ? typed(text, at) : `col${at}`)),
    );
    const list = group.map((row) => `(${row.map(typed).join(', ')})`).join(', ');
    const result = await duck.runAndReadAll(
      `SELECT typeof(${expr}), try(${expr})::VARCHAR FROM (VALUES ${list})`,
    );
    for (const [index, answer] of result.getRows().entries()) answers.set(group[index], answer);
  }
  return rows.map((row) => answers.get(row));
}

function isSame(ours, theirs, type, tolerance = 1e-15) {
  if (ours instanceof Error) return ours.code === 'DATA_ERROR' && theirs === null;
  if (ours === null || theirs === null) return ours === theirs;
  if (type.kind !== 'float') return formatDatum(ours, type) === theirs;
  const expected = theirs.endsWith('nan') ? Number.NaN : parseDatum(theirs, type);
  return Object.is(ours, expected) || Math.abs(ours - expected) <= tolerance * Math.abs(ours);
}

/** Binds the call as if its arguments were columns, and then puts in the constants that folding would. */
function callOn(name, columns, row, isFolded) {
  const literals = row.map((text, at) => sql.constant(datumOf(text, columns[at].type), columns[at].type));
  const bound = call(
    name,
    literals.map((arg, at) => (columns[at].isConstant ? arg : opaque(arg))),
  );
  if (!isFolded) return bound;
  return { ...bound, args: bound.args.map(({ type }, at) => sql.castTo(literals[at], type)) };
}

/** An error matches an error. Every call is made on values of unknown range, and some on constants too. */
export async function expectLikeDuckDb(name, ...columns) {
  const rows = product(columns.map(({ texts }) => texts));
  const answers = await askDuckDb(name, columns, rows);
  const cases = rows.flatMap((row, index) =>
    (index % 5 === 0 ? [false, true] : [false]).map((isFolded) => ({
      row,
      expr: callOn(name, columns, row, isFolded),
      answer: answers[index],
    })),
  );
  const differences = functions.evaluate(cases.map(({ expr }) => expr)).flatMap((ours, index) => {
    const { row, expr, answer } = cases[index];
    const typeName = sql.typeName(expr.type);
    // DuckDB's errors arrive as NULL too. So a NULL of ours needs a NULL argument, and an error must have none.
    const isNullRight = row.includes(null) ? !(ours instanceof Error) : ours !== null;
    if (typeName === answer[0] && isSame(ours, answer[1], expr.type, columns[0].tolerance) && isNullRight)
      return [];
    const said = ours instanceof Error ? ours.message : formatDatum(ours, expr.type);
    const args = row.map((text, at) => `${quoted(text)}::${sql.typeName(columns[at].type)}`);
    return `${spelling(name, args)}: ${typeName} ${said}, not ${answer.map(String).join(' ')}`;
  });
  expect.soft(differences.slice(0, 5)).toEqual([]);
}
