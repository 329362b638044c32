/** The tables of `pg_catalog` that clients read to list tables and columns. Those of what we lack are empty. */
import { listedSource, pack, type ScanSource } from '../../../operators/index.ts';
import { BOOLEAN, type Datum, INTEGER, listOf, type SqlType, VARCHAR } from '../../../planner/index.ts';
import { modifierOf, oidOf, PG_TYPES, wireTypeOf } from '../types.ts';
import { NAMESPACES, OWNER, type PgRelation } from './objects.ts';

type Cell = boolean | number | string | null | readonly (number | string)[];
type Row = Readonly<Record<string, Cell>>;

/** The names of its columns, by type. A row that leaves one out has 0, false, NULL or, for a letter, ''. */
interface PgTable {
  readonly numbers?: string;
  readonly flags?: string;
  readonly texts?: string;
  readonly letters?: string;
  readonly numberLists?: string;
  readonly textLists?: string;
  readonly rows?: (relations: () => readonly PgRelation[]) => readonly Row[];
}

const KINDS: readonly (readonly [Exclude<keyof PgTable, 'rows'>, SqlType, Cell])[] = [
  ['numbers', INTEGER, 0],
  ['texts', VARCHAR, null],
  ['letters', VARCHAR, ''],
  ['flags', BOOLEAN, false],
  ['numberLists', listOf(INTEGER), null],
  ['textLists', listOf(VARCHAR), null],
];

const kindOf = ({ view, materialized }: PgRelation): string => (materialized ? 'm' : view ? 'v' : 'r');
const columnsOf = (relation: PgRelation) =>
  relation.definition().columns.map((column, at) => ({ ...column, table: relation.oid, number: at + 1 }));
const indexesOf = ({ oid, indexes }: PgRelation) => indexes.map((index) => ({ ...index, table: oid }));

const TABLES: Readonly<Record<string, PgTable>> = {
  pg_namespace: {
    numbers: 'oid nspowner',
    texts: 'nspname',
    textLists: 'nspacl',
    rows: () => Object.entries(NAMESPACES).map(([nspname, oid]) => ({ oid, nspname, nspowner: OWNER.oid })),
  },
  pg_class: {
    numbers:
      'oid relnamespace reltype reloftype relowner relam reltablespace relpages reltuples reltoastrelid relchecks',
    texts: 'relname relpartbound',
    letters: 'relkind relpersistence relreplident',
    flags:
      'relhasindex relisshared relhasrules relhastriggers relhassubclass relrowsecurity relforcerowsecurity relispartition',
    textLists: 'relacl reloptions',
    rows: (relations) =>
      relations().flatMap((relation) => {
        const { oid, name, indexes, isTemporary } = relation;
        const common = {
          relnamespace: NAMESPACES.main,
          relowner: OWNER.oid,
          relpersistence: isTemporary ? 't' : 'p',
          relreplident: 'd',
          reltuples: -1,
        };
        return [
          { ...common, oid, relname: name, relkind: kindOf(relation), relhasindex: indexes.length > 0 },
          ...indexes.map((index) => ({ ...common, oid: index.oid, relname: index.name, relkind: 'i' })),
        ];
      }),
  },
  pg_attribute: {
    numbers: 'attrelid attnum atttypid atttypmod attlen attndims attcollation attstattarget attinhcount',
    texts: 'attname',
    letters: 'attidentity attgenerated attstorage attcompression',
    flags: 'attnotnull atthasdef attisdropped',
    textLists: 'attacl attoptions attfdwoptions',
    rows: (relations) =>
      relations()
        .flatMap(columnsOf)
        .map((column) => {
          const wired = wireTypeOf(column.type);
          return {
            attrelid: column.table,
            attnum: column.number,
            attname: column.name,
            atttypid: oidOf(wired),
            atttypmod: modifierOf(column.type),
            attlen: wired.isArray ? -1 : wired.scalar.bytes,
            attndims: Number(wired.isArray),
            attnotnull: column.notNull,
            atthasdef: column.default !== undefined,
            attstorage: 'p',
            attstattarget: -1,
          };
        }),
  },
  pg_attrdef: {
    numbers: 'oid adrelid adnum',
    texts: 'adbin',
    rows: (relations) =>
      relations()
        .flatMap(columnsOf)
        .flatMap(({ table, number, default: adbin }) =>
          adbin ? { adrelid: table, adnum: number, adbin } : [],
        ),
  },
  pg_index: {
    numbers: 'indexrelid indrelid indnatts indnkeyatts',
    texts: 'indpred indexprs',
    flags: 'indisunique indisprimary indisvalid indisclustered indisreplident indisexclusion indimmediate',
    numberLists: 'indkey',
    rows: (relations) =>
      relations()
        .flatMap(indexesOf)
        .map(({ oid, table, isPrimary, positions }) => ({
          indexrelid: oid,
          indrelid: table,
          indnatts: positions.length,
          indnkeyatts: positions.length,
          indkey: positions,
          indisprimary: isPrimary,
          indisunique: true,
          indisvalid: true,
          indimmediate: true,
        })),
  },
  pg_constraint: {
    numbers: 'oid connamespace conrelid conindid contypid confrelid conparentid coninhcount',
    texts: 'conname',
    letters: 'contype confupdtype confdeltype',
    flags: 'condeferrable condeferred convalidated conislocal connoinherit',
    numberLists: 'conkey confkey',
    rows: (relations) =>
      relations()
        .flatMap(indexesOf)
        .map(({ oid, table, name, isPrimary, positions }) => ({
          oid,
          conname: name,
          connamespace: NAMESPACES.main,
          conrelid: table,
          conindid: oid,
          contype: isPrimary ? 'p' : 'u',
          conkey: positions,
          convalidated: true,
          conislocal: true,
        })),
  },
  pg_type: {
    numbers:
      'oid typnamespace typowner typlen typrelid typelem typarray typbasetype typtypmod typndims typcollation',
    texts: 'typname typdefault',
    letters: 'typtype typcategory typdelim',
    flags: 'typnotnull',
    rows: () =>
      Object.values(PG_TYPES).flatMap(({ name, oid, arrayOid, bytes, category }): Row[] => {
        const common = {
          typnamespace: NAMESPACES.pg_catalog,
          typowner: OWNER.oid,
          typtype: 'b',
          typdelim: ',',
          typtypmod: -1,
        };
        return [
          { ...common, oid, typname: name, typlen: bytes, typcategory: category, typarray: arrayOid },
          { ...common, oid: arrayOid, typname: `_${name}`, typlen: -1, typcategory: 'A', typelem: oid },
        ];
      }),
  },
  pg_database: {
    numbers: 'oid datdba encoding dattablespace',
    texts: 'datname datcollate datctype',
    flags: 'datistemplate datallowconn',
    textLists: 'datacl',
    rows: () => [
      {
        oid: 1,
        datname: 'memory',
        datdba: OWNER.oid,
        encoding: 6,
        datcollate: 'C',
        datctype: 'C',
        datallowconn: true,
      },
    ],
  },
  pg_roles: {
    numbers: 'oid',
    texts: 'rolname',
    flags: 'rolsuper rolcanlogin',
    rows: () => [{ oid: OWNER.oid, rolname: OWNER.name, rolcanlogin: true }],
  },
  pg_tables: {
    texts: 'schemaname tablename tableowner tablespace',
    rows: (relations) =>
      relations()
        .filter((relation) => kindOf(relation) === 'r')
        .map(({ name }) => ({ schemaname: 'main', tablename: name, tableowner: OWNER.name })),
  },
  pg_views: {
    texts: 'schemaname viewname viewowner definition',
    rows: (relations) =>
      relations().flatMap(({ name, view }) =>
        view ? { schemaname: 'main', viewname: name, viewowner: OWNER.name, definition: view.sql } : [],
      ),
  },
  pg_am: { numbers: 'oid', texts: 'amname' },
  pg_collation: { numbers: 'oid collnamespace', texts: 'collname' },
  pg_description: { numbers: 'objoid classoid objsubid', texts: 'description' },
  pg_enum: { numbers: 'oid enumtypid enumsortorder', texts: 'enumlabel' },
  pg_inherits: { numbers: 'inhrelid inhparent inhseqno', flags: 'inhdetachpending' },
  pg_policy: {
    numbers: 'oid polrelid',
    texts: 'polname polqual polwithcheck polcmd',
    flags: 'polpermissive',
    numberLists: 'polroles',
  },
  pg_publication: { numbers: 'oid', texts: 'pubname', flags: 'puballtables' },
  pg_publication_rel: { numbers: 'oid prpubid prrelid' },
  pg_range: { numbers: 'rngtypid rngsubtype rngmultitypid' },
  pg_rewrite: { numbers: 'oid ev_class', texts: 'rulename ev_enabled' },
  pg_statistic_ext: {
    numbers: 'oid stxrelid stxnamespace stxstattarget',
    texts: 'stxname',
    textLists: 'stxkind',
  },
  pg_tablespace: { numbers: 'oid', texts: 'spcname' },
};

export const NUMBER_LISTS = new Set(
  Object.values(TABLES).flatMap(({ numberLists }) => numberLists?.split(' ') ?? []),
);

export function pgTable(name: string, relations: () => readonly PgRelation[]): ScanSource | undefined {
  if (!Object.hasOwn(TABLES, name)) return undefined;
  const table = TABLES[name];
  const columns = KINDS.flatMap(([kind, type, blank]) =>
    (table[kind]?.split(' ') ?? []).map((column) => ({ column, type, blank })),
  );
  const rows = (table.rows?.(relations) ?? []).map((row) =>
    columns.map(({ column, type, blank }) => datumOf(row[column] ?? blank, type)),
  );
  return {
    ...listedSource(Object.fromEntries(columns.map(({ column, type }) => [column, type])), rows),
    name,
  };
}

function datumOf(cell: Cell, type: SqlType): Datum {
  const plain = <Other>(value: number | Other): bigint | Other =>
    typeof value === 'number' ? BigInt(value) : value;
  return typeof cell === 'object' && cell !== null ? pack(cell.map(plain), type) : plain(cell);
}
