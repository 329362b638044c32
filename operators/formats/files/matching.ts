/** Makes one list of columns from those of several files, each of which declares its own. */
import { NULL, SqlError, type SqlType, typeName } from '../../../planner/index.ts';
import { distinctNames } from './names.ts';
import { unifiedType } from './unified-types.ts';

/** For each column's name, the index of its field in each file. */
export function matchFields(
  files: readonly { readonly path: string; readonly names: readonly string[] }[],
  union: boolean,
): Map<string, (number | undefined)[]> {
  const keyed = files.map(({ names }) => byLowerCase(names));
  const matched = new Map<string, (number | undefined)[]>();
  const seen = new Set<string>();
  for (const [key, { name }] of (union ? keyed : keyed.slice(0, 1)).flatMap((names) => [...names])) {
    if (seen.has(key)) continue;
    seen.add(key);
    const fields = keyed.map((names) => names.get(key)?.index);
    if (!union && fields.includes(undefined)) {
      const [first, other] = [files[0].path, files[fields.indexOf(undefined)].path];
      throw new SqlError('FILE_ERROR', `${other} has no column "${name}", which ${first} has`, {
        hint: 'Pass union_by_name=true to read missing columns as NULL.',
      });
    }
    matched.set(name, fields);
  }
  return matched;
}

function byLowerCase(names: readonly string[]): Map<string, { name: string; index: number }> {
  return new Map(distinctNames(names).map((name, index) => [name.toLowerCase(), { name, index }]));
}

/** A string describes a type that cannot be read. A file that lacks the column has the type NULL. */
export function typeAcross(
  files: readonly { readonly path: string; readonly type: SqlType | string }[],
): SqlType | string {
  let type = NULL;
  for (const { path, type: stored } of files) {
    if (typeof stored === 'string') return stored;
    const unified = unifiedType(type, stored);
    if (unified === undefined) return `${typeName(type)} mixed with ${typeName(stored)} (in ${path})`;
    type = unified;
  }
  return type;
}

/** The binder refuses such a column where it is named. This catches any other way to it. */
export function verifyReadable(
  columns: readonly { readonly name: string; readonly unsupportedType?: string }[],
): void {
  const unreadable = columns.find((column) => column.unsupportedType !== undefined);
  if (unreadable === undefined) return;
  const { name, unsupportedType } = unreadable;
  throw new SqlError('NOT_SUPPORTED', `Column "${name}" is ${unsupportedType}, which is not supported`);
}
