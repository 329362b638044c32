import { required, type SqlType, typeName } from '../../planner/index.ts';

export interface ResultColumn {
  readonly name: string;
  readonly type: SqlType;
}

/** A repeated name becomes `name_1`, `name_2`, …, passing over names that other columns really have. */
export function uniqueNames(names: readonly string[]): string[] {
  const taken = new Set(names);
  const lastSuffix = new Map<string, number>();
  return names.map((name) => {
    let suffix = lastSuffix.get(name);
    if (suffix === undefined) {
      lastSuffix.set(name, 0);
      return name;
    }
    do suffix++;
    while (taken.has(`${name}_${suffix}`));
    lastSuffix.set(name, suffix);
    taken.add(`${name}_${suffix}`);
    return `${name}_${suffix}`;
  });
}

const describedTypes = new WeakMap<object, SqlType>();

export function describeColumns(columns: readonly ResultColumn[]): { name: string; type: string }[] {
  return columns.map(({ name, type }) => {
    const described = { name, type: typeName(type) };
    describedTypes.set(described, type);
    return described;
  });
}

/** Undoes `describeColumns` for one column, for the command line, which has only the public interface. */
export function resultColumnOf(described: { readonly name: string }): ResultColumn {
  return { name: described.name, type: required(describedTypes.get(described), 'type of a column') };
}
