/**
 * `engine = 'trino'`. The planner writes the SQL, and this checks that Trino has the same rows, and runs it there.
 *
 *   bound plan ─planner/trino→ SQL ─client→ pages ─execution→ chunks, as any query gives
 */
import { unpack } from '../../operators/index.ts';
import { type Query, SqlError, type Table, toTrino } from '../../planner/index.ts';
import { Schema } from '../catalog/schema.ts';
import { type Layout, layoutOf } from '../export/index.ts';
import type { Runner } from '../statements/runner.ts';
import type { Version } from '../storage/model.ts';
import type { TrinoClient } from './client.ts';
import type { RemoteQuery } from './execution.ts';
import { checkPublished } from './publish.ts';

export { publishing } from './publish.ts';

export function trinoOf({ trino }: Runner): TrinoClient {
  if (trino !== undefined) return trino;
  throw new SqlError('QUERY_VALIDATION', 'The database was opened without a Trino server', {
    hint: 'Give open the option trino: { url, catalog, schema }, or give bobbin --trino.',
  });
}

export function onTrino(
  runner: Runner,
  version: Version,
  query: Query,
): RemoteQuery & { readonly sql: string } {
  const { storage, settings, functions, ids } = runner;
  const layoutIn = (of: Version, name: string): Layout | undefined => {
    const table = new Schema(of).find(name);
    return table?.kind === 'table' ? layoutOf(table, storage.sources) : undefined;
  };
  const read = new Set<Layout>();
  const locate = (table: Table): Layout | undefined => {
    const layout = layoutIn(version, table.name);
    if (layout === undefined || storage.sources.shown(layout.table) !== table) return undefined;
    read.add(layout);
    return layout;
  };
  const sql = toTrino(query, { ...settings, functions, ids, locate, unpack });
  return {
    sql,
    columns: query.outputs.map(({ column }) => column),
    async *pages(signal) {
      const trino = trinoOf(runner);
      await checkPublished(trino, [...read], signal);
      yield* trino.pages(sql, signal);
      // Only a table that has changed here can have been published again under the query.
      const isChanged = ({ table, fingerprint }: Layout): boolean =>
        layoutIn(storage.timeline.visible, table.name)?.fingerprint !== fingerprint;
      await checkPublished(trino, [...read].filter(isChanged), signal);
    },
  };
}
