/** Pinot's query cases: JSON files of named groups, each with its tables and queries. */
import { quoted } from '../duckdb.ts';

interface Column {
  readonly name: string;
  readonly type: string;
  readonly isSingleValue?: boolean;
}

type Value = null | boolean | string | readonly Value[];

interface Table {
  readonly schema: readonly Column[];
  readonly inputs?: readonly (readonly Value[])[];
}

export interface Group {
  readonly tables?: Readonly<Record<string, Table>>;
  readonly queries?: readonly { readonly sql?: string; readonly h2Sql?: string }[];
}

/** Those that SQL spells otherwise. */
const TYPES: Readonly<Record<string, string>> = {
  STRING: 'VARCHAR',
  LONG: 'BIGINT',
  BYTES: 'BLOB',
  BIG_DECIMAL: 'DECIMAL(38,8)',
};

/** A row of dashes starts a new segment. */
const SEGMENT_BREAK = /^-{3,}$/;
/** These choose among Pinot's plans, or switch on the standard's NULLs. */
const PINOT_OPTIONS = /^(\s*SET\s+\w+\s*=[^;]*;)+/i;
const TOKEN = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*|[{}]/g;

/** Numbers are read as text, which keeps all 64 bits. Whatever follows the outermost object is ignored. */
export function groupsOf(text: string): Record<string, Group> {
  const exact = text.replace(TOKEN, (token) => (/^[-\d]/.test(token) ? `"${token}"` : token));
  let depth = 0;
  for (const { 0: token, index } of exact.matchAll(TOKEN)) {
    if (token === '{') depth++;
    if (token === '}' && --depth === 0) return JSON.parse(exact.slice(0, index + 1)) as Record<string, Group>;
  }
  throw new Error('Expected a JSON object');
}

/** The statements that make a group's tables, in either engine. */
export function setupOf({ tables = {} }: Group, order: 'as written' | 'reversed' = 'as written'): string[] {
  return Object.entries(tables).flatMap(([name, { schema, inputs = [] }]) => {
    const columns = schema.map(
      (column, at) =>
        `"${column.name}" ${typeOf(
          column,
          inputs.map((row) => row[at]),
        )}`,
    );
    const create = `CREATE TABLE ${tableName(name)} (${columns.join(', ')})`;
    const rows = inputs
      .filter((row) => !(row.length === 1 && SEGMENT_BREAK.test(String(row[0]))))
      .map((row) => `(${schema.map(({ type }, index) => literal(row[index] ?? null, type)).join(', ')})`);
    if (order === 'reversed') rows.reverse();
    return rows.length === 0
      ? [create]
      : [create, `INSERT INTO ${tableName(name)} VALUES ${rows.join(', ')}`];
  });
}

/** `h2Sql` is the standard spelling of a query that uses Pinot's own. */
export function queriesOf({ tables = {}, queries = [] }: Group): string[] {
  return queries.map(({ sql = '', h2Sql = sql }) =>
    h2Sql
      .replace(PINOT_OPTIONS, '')
      .replace(/\{(\w+)\}/g, (text, name: string) => (Object.hasOwn(tables, name) ? tableName(name) : text)),
  );
}

/** A table may be named after a keyword. */
function tableName(name: string): string {
  return `t_${name}`;
}

function typeOf({ type, isSingleValue = true }: Column, values: readonly Value[]): string {
  // Pinot's decimals have no bounds.
  if (type === 'BIG_DECIMAL' && values.some((value) => !(Math.abs(Number(value ?? 0)) < 1e30)))
    return 'DOUBLE';
  return (TYPES[type] ?? type) + (isSingleValue ? '' : '[]');
}

function literal(value: Value, type: string): string {
  if (value === null || typeof value === 'boolean') return String(value);
  if (typeof value !== 'string') return `[${value.map((element) => literal(element, type)).join(', ')}]`;
  return quoted(type === 'BYTES' ? value.replace(/../g, '\\x$&') : value);
}
