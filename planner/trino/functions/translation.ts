import type { Call, Datum, SqlType } from '../../plan/index.ts';

export interface Site {
  readonly call: Call;
  /** Of the arguments. */
  readonly types: readonly SqlType[];
  readonly timeZone: string;
}

/** Undefined for arguments with which it cannot have our meaning. The caller casts the result to its type. */
export type Translation = (args: readonly string[], site: Site) => string | undefined;

export type Family = Readonly<Record<string, Translation>>;

/** For a function that Trino has too, with the same meaning where all the arguments are of these kinds. */
export function same(name: string, ...kinds: readonly SqlType['kind'][]): Translation {
  return (args, { types }) =>
    types.every(({ kind }) => kinds.includes(kind)) ? `${name}(${args.join(', ')})` : undefined;
}

/** The first of them that takes the arguments. */
export function either(...translations: readonly Translation[]): Translation {
  return (args, site) =>
    translations.reduce<string | undefined>((sql, next) => sql ?? next(args, site), undefined);
}

/** Only where the first argument is of this kind. */
export function on(kind: SqlType['kind'], translation: Translation): Translation {
  return (args, site) => (site.types.at(0)?.kind === kind ? translation(args, site) : undefined);
}

export function constantAt({ call }: Site, position: number): Datum | undefined {
  const arg = call.args.at(position);
  return arg?.kind === 'constant' ? arg.value : undefined;
}

export function textAt(site: Site, position: number): string | undefined {
  const value = constantAt(site, position);
  return typeof value === 'string' ? value : undefined;
}
