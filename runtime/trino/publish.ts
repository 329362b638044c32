/** Keeps Trino's tables in step with an export, and tells whether they still are. */
import { quoted, SqlError, textLiteral } from '../../planner/index.ts';
import { type Around, type Layout, readComment, trinoStatements } from '../export/index.ts';
import type { TrinoClient } from './client.ts';

/** By name. A table that is not ours has undefined. */
type Published = Map<string, ReturnType<typeof readComment>>;

async function published(
  trino: TrinoClient,
  signal: AbortSignal,
  only?: readonly Layout[],
): Promise<Published> {
  const conditions = [
    `catalog_name = ${textLiteral(trino.catalog)}`,
    `schema_name = ${textLiteral(trino.schema)}`,
  ];
  if (only !== undefined)
    conditions.push(`table_name IN (${only.map(({ name }) => textLiteral(name)).join(', ')})`);
  const sql = `SELECT table_name, comment FROM system.metadata.table_comments WHERE ${conditions.join(' AND ')}`;
  const rows = (await trino.rows(sql, signal)) as readonly (readonly [string, string | null])[];
  return new Map(rows.map(([name, comment]) => [name, readComment(comment)]));
}

export async function checkPublished(
  trino: TrinoClient,
  layouts: readonly Layout[],
  signal: AbortSignal,
): Promise<void> {
  if (layouts.length === 0) return;
  const tables = await published(trino, signal, layouts);
  for (const { name, table, fingerprint } of layouts) {
    const theirs = tables.get(name);
    if (theirs?.fingerprint === fingerprint) continue;
    const problem = theirs === undefined ? 'has not been published' : 'has changed since it was published';
    throw new SqlError('CONFLICT', `Table "${table.name}" ${problem} to Trino`, {
      hint: "Run PUBLISH DATABASE 'folder', or bobbin publish.",
    });
  }
}

/** A table is dropped before its files change, so that no query can take a mixture for it. */
export function publishing(trino: TrinoClient, signal: AbortSignal): Around {
  return async (layouts, location, write) => {
    await trino.rows(`CREATE SCHEMA IF NOT EXISTS ${quoted(trino.schema)}`, signal);
    const tables = await published(trino, signal);
    const foreign = layouts.find(({ name }) => tables.has(name) && tables.get(name) === undefined);
    if (foreign !== undefined)
      throw new SqlError(
        'CONFLICT',
        `Trino has a table ${trino.schema}.${foreign.name} that Bobbin did not make`,
        {
          hint: 'Publish to a schema of its own.',
        },
      );
    const wanted = new Map(layouts.map((layout) => [layout.name, layout.fingerprint]));
    const current = new Set<string>();
    for (const [name, theirs] of tables) {
      const isOfThisExport = theirs?.location === location;
      if (isOfThisExport && theirs.fingerprint === wanted.get(name)) current.add(name);
      else if (isOfThisExport || wanted.has(name)) await trino.rows(`DROP TABLE ${quoted(name)}`, signal);
    }
    await write();
    for (const layout of layouts.filter(({ name }) => !current.has(name)))
      for (const statement of trinoStatements(layout, location, trino.schema))
        await trino.rows(statement, signal);
  };
}
