/** Gives a client's session enough of `pg_catalog` to list tables and columns: its tables, and its functions. */
import { quotedName } from '../../../planner/index.ts';
import { type Connection, sessionOf } from '../../connection.ts';
import { WireError } from '../errors.ts';
import { PG_TYPES, wireTypeNumbered } from '../types.ts';
import { SERVER_VERSION, type Variables } from '../variables.ts';
import { NAMESPACES, OWNER, type PgIndex, type PgRelation, relationsOf } from './objects.ts';
import { pgTable } from './tables.ts';

const [OID, TEXT] = ['BIGINT', 'VARCHAR'] as const;

export function installCatalog(connection: Connection, variables: Variables, processId: number): void {
  const session = sessionOf(connection);
  let isDescribing = false;
  session.systemTables = (name, catalog) =>
    pgTable(name, () => {
      // A view may read these very tables.
      if (isDescribing) return [];
      isDescribing = true;
      try {
        return relationsOf(catalog, session.settings).map(withDefinitionAtHand);
      } finally {
        isDescribing = false;
      }
    });

  let known: { readonly version: object; readonly relations: readonly PgRelation[] } | undefined;
  const relations = (): readonly PgRelation[] => {
    const snapshot = session.snapshot();
    try {
      if (known?.version !== snapshot.version)
        known = { version: snapshot.version, relations: relationsOf(snapshot, session.settings) };
      return known.relations;
    } finally {
      snapshot.release();
    }
  };
  defineLookups(connection, relations);
  defineConstants(connection, processId);
  connection.function('current_setting', { args: [TEXT], returns: TEXT }, (name) => {
    const value = variables.get(name.toLowerCase());
    if (value === undefined) throw new WireError('42704', `There is no setting "${name}"`);
    return value;
  });
}

function withDefinitionAtHand(relation: PgRelation): PgRelation {
  const definition = relation.definition();
  return { ...relation, definition: () => definition };
}

function defineLookups(connection: Connection, relations: () => readonly PgRelation[]): void {
  const byOid = (name: string, body: (oid: number) => string | undefined): unknown =>
    connection.function(name, { args: [OID], returns: TEXT }, body);
  const indexed = (oid: number): { table: string; index: PgIndex } | undefined =>
    relations()
      .flatMap(({ name, indexes }) => indexes.map((index) => ({ table: name, index })))
      .find(({ index }) => index.oid === oid);
  const relationOf = (oid: number): PgRelation | undefined =>
    relations().find((relation) => relation.oid === oid);

  byOid('pg_get_userbyid', () => OWNER.name);
  byOid('pg_encoding_to_char', () => 'UTF8');
  byOid('pg_get_viewdef', (oid) => (relationOf(oid)?.view ?? relationOf(oid)?.materialized?.view)?.sql);
  byOid('pg_get_indexdef', (oid) => {
    const { table, index } = indexed(oid) ?? {};
    return (
      table &&
      index &&
      `CREATE UNIQUE INDEX ${quotedName(index.name)} ON ${quotedName(table)} USING scan ${index.columns}`
    );
  });
  byOid('pg_get_constraintdef', (oid) => {
    const index = indexed(oid)?.index;
    return index && `${index.isPrimary ? 'PRIMARY KEY' : 'UNIQUE'} ${index.columns}`;
  });
  byOid('pg_regclass', (oid) => quotedName(relationOf(oid)?.name ?? indexed(oid)?.index.name ?? String(oid)));
  byOid('pg_regtype', (oid) => typeText(oid, null));
  byOid('pg_regnamespace', (oid) => Object.entries(NAMESPACES).find(([, own]) => own === oid)?.[0]);
  connection.function('format_type', { args: [OID, OID], returns: TEXT, acceptsNull: true }, typeText);
  connection.function(
    'to_regtype',
    { args: [TEXT], returns: 'INTEGER' },
    (name) =>
      Object.values(PG_TYPES).find((type) => [type.name, type.sqlName].includes(name.toLowerCase()))?.oid,
  );
  connection.function('to_regclass', { args: [TEXT], returns: 'INTEGER' }, (written) => {
    if (/^\d+$/.test(written)) return Number(written);
    const name = written
      .replace(/^"?main"?\./i, '')
      .replace(/^"(.*)"$/s, '$1')
      .replaceAll('""', '"')
      .toLowerCase();
    return relations().find((relation) => relation.name.toLowerCase() === name)?.oid;
  });
}

/** `dialect.ts` has left each of these only its first argument. */
function defineConstants(connection: Connection, processId: number): void {
  for (const name of ['pg_table_is_visible', 'pg_type_is_visible'])
    connection.function(name, { args: [OID], returns: 'BOOLEAN' }, () => true);
  for (const name of [
    'obj_description',
    'col_description',
    'pg_get_ruledef',
    'pg_get_statisticsobjdef_columns',
  ])
    connection.function(name, { args: [OID], returns: TEXT }, () => null);
  const nullary = { args: [], volatile: false } as const;
  connection
    .function('pg_get_expr', { args: [TEXT], returns: TEXT }, (sql) => sql)
    .function('quote_ident', { args: [TEXT], returns: TEXT }, quotedName)
    .function('pg_table_size', { args: [OID], returns: 'BIGINT' }, () => null)
    .function('pg_partition_ancestors', { args: [OID], returns: 'INTEGER' }, () => null)
    .function('pg_relation_is_publishable', { args: [OID], returns: 'BOOLEAN' }, () => false)
    .function('pg_is_in_recovery', { ...nullary, returns: 'BOOLEAN' }, () => false)
    .function('pg_backend_pid', { ...nullary, returns: 'INTEGER' }, () => processId)
    .function('version', { ...nullary, returns: TEXT }, () => `PostgreSQL ${SERVER_VERSION}`);
}

function typeText(oid: number | null, modifier: number | null): string | undefined {
  const type = wireTypeNumbered(oid ?? 0);
  const size =
    modifier === null || modifier < 4 ? '' : `(${(modifier - 4) >> 16},${(modifier - 4) & 0xffff})`;
  return type && `${type.scalar.sqlName}${size}${type.isArray ? '[]' : ''}`;
}
