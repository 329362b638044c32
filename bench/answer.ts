/** A result in a form that both engines can give: FLOAT and DOUBLE as numbers, all else as exact text. */
export type Cell = null | string | number;
export type Row = readonly Cell[];

export interface Answer {
  readonly names: readonly string[];
  readonly rows: readonly Row[];
}

/** What Bobbin gives with `rowMode: 'array'`. */
export interface ArrayResult {
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  readonly rows: readonly (readonly unknown[])[];
}

export function answerOf({ columns, rows }: ArrayResult): Answer {
  return {
    names: columns.map(({ name }) => name),
    rows: rows.map((row) => row.map((value, index) => cellOf(value, columns[index].type))),
  };
}

function cellOf(value: unknown, type: string): Cell {
  if (value === null) return null;
  if (typeof value === 'number' && (type === 'DOUBLE' || type === 'FLOAT')) return value;
  if (value instanceof Uint8Array) return blobCell(value);
  if (typeof value === 'object') return nestedCell(value, type);
  const text = String(value as string | number | bigint | boolean);
  return type.startsWith('TIMESTAMP') ? text.replace('T', ' ').replace('Z', '+00') : text;
}

/** As SQL writes it. */
export function blobCell(bytes: Uint8Array): string {
  const escaped = (byte: string): string =>
    `\\x${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return Buffer.from(bytes)
    .toString('latin1')
    .replace(/[^ -~]|["'\\]/g, escaped);
}

/** A value in Bobbin's JavaScript form, much as SQL writes it inside a list. Doubles keep ten digits. */
export function nestedCell(value: unknown, type: string): string {
  if (value === null) return 'NULL';
  if (type.endsWith(']')) {
    const element = type.slice(0, type.lastIndexOf('['));
    return `[${(value as unknown[]).map((item) => nestedCell(item, element)).join(', ')}]`;
  }
  if (/^(MAP|STRUCT|TUPLE)\(/.test(type)) return recordCell(value, type);
  const cell = cellOf(value, type);
  if (typeof cell === 'number') {
    return String(Number(cell.toPrecision(type === 'FLOAT' ? 7 : 10))).replace(/^-?\d+$/, '$&.0');
  }
  const text = String(cell);
  return /^$|^null$|^\s|\s$|["'(),:=[\\\]{}]/i.test(text) ? `'${text.replace(/['\\]/g, '\\$&')}'` : text;
}

function recordCell(value: unknown, type: string): string {
  const parts = partsOfType(type);
  if (type.startsWith('MAP')) {
    const entries = (value as { key: unknown; value: unknown }[]).map(
      (entry) => `${nestedCell(entry.key, parts[0])}=${nestedCell(entry.value, parts[1])}`,
    );
    return `{${entries.join(', ')}}`;
  }
  if (Array.isArray(value)) {
    return `(${parts.map((part, at) => nestedCell(value[at], part.replace(/^"" /, ''))).join(', ')})`;
  }
  const fields = parts.map((part) => {
    const [label, quoted, bare] = /^(?:"((?:[^"]|"")*)"|(\w+)) /.exec(part) ?? [''];
    const name = bare ?? quoted.replaceAll('""', '"');
    return `'${name}': ${nestedCell((value as Record<string, unknown>)[name], part.slice(label.length))}`;
  });
  return `{${fields.join(', ')}}`;
}

/** What stands between the outer parentheses, split at its own commas. */
function partsOfType(type: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of type.slice(type.indexOf('(') + 1, -1).matchAll(/"[^"]*"|, |./gs)) {
    if (token === '(' || token === ')') depth += token === '(' ? 1 : -1;
    if (token === ', ' && depth === 0) parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts;
}

/** Doubles agree to one part in 10^9. */
export function sameCell(a: Cell, b: Cell): boolean {
  if (typeof a !== 'number' || typeof b !== 'number') return a === b;
  if (!Number.isFinite(a) || !Number.isFinite(b)) return Object.is(a, b);
  return Math.abs(a - b) <= 1e-9 * Math.max(Math.abs(a), Math.abs(b));
}
