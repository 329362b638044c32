/**
 * `insert` and `register`. Each is one ordinary statement, whose rows come from JavaScript:
 *
 *   objects ─row-keys→ values ─column-writer→ batches ┐
 *   Arrow batches ────────────────────────→ a stream ┴→ staging → INSERT or CREATE TABLE … FROM given_rows()
 */
import type { RecordBatch, Table } from 'apache-arrow';
import type { ScanSource } from '../../operators/index.ts';
import {
  listOf,
  mapOf,
  parse,
  quotedName,
  SqlError,
  type SqlType,
  type Statement,
  structOf,
  typeName,
  typeNamed,
  VARCHAR,
} from '../../planner/index.ts';
import { Schema } from '../catalog/schema.ts';
import { GIVEN_ROWS } from '../catalog/snapshot.ts';
import { isRecord, shown } from '../js-values/index.ts';
import { loadArrow } from '../results/index.ts';
import type { Runner } from '../statements/runner.ts';
import { checkWritable, type SessionState } from '../statements/transacting.ts';
import { ArrowRows, isArrow } from './arrow.ts';
import { Items } from './items.ts';
import { inferTargets, ObjectRows, type Target } from './objects.ts';
import { Staging } from './staging.ts';

/** Objects whose keys name columns, arrays with a value for each column, or Apache Arrow data. */
export type RowSource = Table | RecordBatch | Iterable<object> | AsyncIterable<object>;

/** Stages the rows, and gives the statement that stores them. */
export type Loader = (runner: Runner, session: SessionState) => Promise<Statement>;

export function inserting(table: string, rows: RowSource): Loader {
  return loader(table, rows, async (items, staging, runner, { id, transaction }) => {
    const state = new Schema(transaction?.current ?? runner.storage.timeline.tip, id).expect('table', table);
    checkWritable(runner, transaction, state);
    const { columns } = state.definition;
    const insert = `INSERT INTO ${quotedName(table)}`;
    if (isArrow(await items.first())) {
      runner.inputs.given = await fromArrow(table, items, staging);
      return statementOf(`${insert} BY NAME FROM ${GIVEN_ROWS}()`);
    }
    const carried = columns.map((column) => ({ ...column, type: carrierOf(column.type, runner) }));
    const objects = new ObjectRows(table, carried, staging);
    await items.each((row) => (objects.add(row) ? staging.rest() : undefined));
    runner.inputs.given = await objects.source();
    const names = columns.map(({ name }) => quotedName(name));
    return statementOf(
      `${insert} (${names.join()}) SELECT ${columns.map(valueOf).join()} FROM ${GIVEN_ROWS}()`,
    );
  });
}

export function registering(
  table: string,
  rows: RowSource,
  types: Readonly<Record<string, string>>,
  isShared: boolean,
): Loader {
  const declared = declaredIn(types);
  return loader(table, rows, async (items, staging, runner) => {
    let values: string;
    if (isArrow(await items.first())) {
      runner.inputs.given = await fromArrow(table, items, staging);
      const casts = declared.map(
        (column) => `${cast(quotedName(column.name), column)} AS ${quotedName(column.name)}`,
      );
      values = casts.length === 0 ? '*' : `* REPLACE (${casts.join()})`;
    } else {
      const all = await items.all(staging);
      const targets = await inferTargets(table, all, declared, staging);
      if (targets.length === 0) throw noColumns(table);
      const carried = targets.map((target) => ({ ...target, type: carrierOf(target.type, runner) }));
      const objects = new ObjectRows(table, carried, staging);
      for (const row of all) if (objects.add(row)) await staging.rest();
      runner.inputs.given = await objects.source();
      values = targets.map((target, at) => `${valueOf(target, at)} AS ${quotedName(target.name)}`).join();
    }
    const text = `CREATE OR REPLACE TEMPORARY TABLE ${quotedName(table)} AS SELECT ${values} FROM ${GIVEN_ROWS}()`;
    return { ...statementOf(text), isShared };
  });
}

function loader(
  table: string,
  rows: RowSource,
  load: (items: Items, staging: Staging, runner: Runner, session: SessionState) => Promise<Statement>,
): Loader {
  if (typeof table !== 'string' || table === '')
    throw new SqlError('QUERY_VALIDATION', `The table must be a name, not ${shown(table)}`);
  return async (runner, session) => {
    const { transaction } = session;
    const items = new Items(isArrow(rows) ? [rows] : rows, runner);
    try {
      const statement = await load(items, new Staging(runner), runner, session);
      if (session.transaction === transaction) return statement;
      throw new SqlError(
        'QUERY_VALIDATION',
        `A transaction began or ended while the rows for "${table}" were read`,
      );
    } finally {
      items.close();
    }
  };
}

async function fromArrow(table: string, items: Items, staging: Staging): Promise<ScanSource> {
  const batches = new ArrowRows(await loadArrow(), table, staging);
  await items.each((item) => batches.add(item));
  return batches.source();
}

function declaredIn(types: Readonly<Record<string, string>>): Target[] {
  if (!isRecord(types) || !Object.values(types).every((type) => typeof type === 'string'))
    throw new SqlError('QUERY_VALIDATION', `columns must be as in { id: 'BIGINT' }, not ${shown(types)}`);
  return Object.entries(types).map(([name, type]) => ({ name, type: typeNamed(type) }));
}

/** Only a query knows which instant a text without an offset names in the session's time zone. */
function carrierOf(type: SqlType, runner: Runner): SqlType {
  switch (type.kind) {
    case 'timestamp':
      return type.zoned && runner.settings.timeZone !== 'UTC' ? VARCHAR : type;
    case 'list':
      return listOf(carrierOf(type.element, runner));
    case 'map':
      return mapOf(carrierOf(type.key, runner), carrierOf(type.value, runner));
    case 'struct':
      return structOf(type.fields.map((field) => ({ ...field, type: carrierOf(field.type, runner) })));
    default:
      return type;
  }
}

function valueOf(target: Target, at: number): string {
  const value = cast(`v${at}`, target);
  if (target.default === undefined) return value;
  return `CASE WHEN given${at} THEN ${value} ELSE ${cast(`(${target.default})`, target)} END`;
}

function cast(value: string, { type }: Target): string {
  return `CAST(${value} AS ${typeName(type)})`;
}

function statementOf(text: string): Statement {
  return parse(text)[0];
}

function noColumns(table: string): SqlError {
  return new SqlError('QUERY_VALIDATION', `The rows for "${table}" show no column`, {
    hint: "Declare them, as in { columns: { id: 'BIGINT' } }.",
  });
}
