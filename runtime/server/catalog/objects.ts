/** Our tables and their keys as the objects of `pg_class`. */
import { hash } from 'node:crypto';
import {
  type Catalog,
  type Described,
  describeRelations,
  type Meaning,
  quotedName,
} from '../../../planner/index.ts';

export interface PgRelation extends Described {
  readonly oid: number;
  readonly indexes: readonly PgIndex[];
}

/** A key, which PostgreSQL would have both as an index and as a constraint. */
export interface PgIndex {
  readonly oid: number;
  readonly name: string;
  readonly isPrimary: boolean;
  /** From 1. */
  readonly positions: readonly number[];
  /** Quoted, and in parentheses. */
  readonly columns: string;
}

export const OWNER = { oid: 10, name: 'bobbin' };
export const NAMESPACES = { pg_catalog: 11, main: 2200, information_schema: 13000 };
const FIRST_OID = 16384;

export function relationsOf(catalog: Catalog, meaning: Meaning): PgRelation[] {
  const taken = new Set<number>();
  // It comes from the name, so that it is the same in the client's next query.
  const oidFor = (name: string): number => {
    let oid = FIRST_OID + (hash('sha256', name, 'buffer').readUint32BE() >>> 2);
    while (taken.has(oid)) oid++;
    taken.add(oid);
    return oid;
  };
  return describeRelations(catalog, meaning).map((relation) => {
    const { columns, keys } = relation.view ? { columns: [], keys: [] } : relation.definition();
    const indexes = keys.map(({ kind, columns: positions }) => {
      const names = positions.map((position) => columns[position].name);
      const name = [relation.name, ...names, kind === 'UNIQUE' ? 'key' : 'pkey'].join('_');
      return {
        oid: oidFor(name),
        name,
        isPrimary: kind === 'PRIMARY KEY',
        positions: positions.map((position) => position + 1),
        columns: `(${names.map(quotedName).join(', ')})`,
      };
    });
    return { ...relation, oid: oidFor(relation.name), indexes };
  });
}
