/** The columns of a scan: the files' fields matched by name, then those made from the files' paths and rows. */
import { isDeepStrictEqual } from 'node:util';
import {
  BIGINT,
  type ColumnStatistics,
  type Datum,
  NULL,
  SqlError,
  type SqlType,
  type TableColumn,
} from '../../../planner/index.ts';
import { matchFields, typeAcross } from '../files/matching.ts';
import { ALL_NULL, leavesOf, type Node, type Part } from './description.ts';
import { type ChunkFacts, withoutStatistics } from './chunk-facts.ts';
import { extremeOf } from './extremes.ts';
import type { Footer, RowGroup } from './footer.ts';
import type { ParquetOptions } from './options.ts';
import { pathStatistics, type ScanColumn, withPathColumns } from '../files/path-columns.ts';
import { type Piece, statisticsOf } from './statistics.ts';
import { withBlobsAsText } from './units.ts';

const ROW_NUMBER = 'file_row_number';

export interface SourceColumn extends TableColumn, ScanColumn {
  /** Where its values come from in one row group of the file at this index. */
  partIn(file: number, group: RowGroup): Part;
  /** Undefined unless it is one leaf there. */
  factsIn?(file: number, group: RowGroup): ChunkFacts | undefined;
  extreme?(end: 'min' | 'max'): Datum | undefined;
}

/** The columns last made from one file alone, which is how a view over it is opened at every query. */
const remembered = new WeakMap<
  Footer['fields'],
  { options: ParquetOptions; columns: readonly SourceColumn[] }
>();

export function columnsOf(footers: readonly Footer[], options: ParquetOptions): readonly SourceColumn[] {
  const [{ file, fields }] = footers;
  if (footers.length > 1 || file.copy !== undefined) return makeColumns(footers, options);
  const known = remembered.get(fields);
  const columns =
    known && isDeepStrictEqual(known.options, options) ? known.columns : makeColumns(footers, options);
  remembered.set(fields, { options, columns });
  return columns;
}

function makeColumns(footers: readonly Footer[], options: ParquetOptions): SourceColumn[] {
  const named = footers.map(({ file, fields }) => ({
    path: file.path,
    names: fields.map(({ name }) => name),
  }));
  const stored = [...matchFields(named, options.unionByName === true)].map(([name, fields]) =>
    storedColumn(name, footers, fields, options),
  );
  if (options.fileRowNumber) {
    if (stored.some(({ name }) => name.toLowerCase() === ROW_NUMBER)) {
      throw new SqlError('QUERY_VALIDATION', `The files already have a column named "${ROW_NUMBER}"`);
    }
    stored.push(rowNumberColumn(footers));
  }
  const paths = footers.map(({ file }) => file.path);
  return withPathColumns(stored, paths, options).map(({ name, type, values }, index) =>
    values === undefined ? stored[index] : constantColumn(name, type, values),
  );
}

function storedColumn(
  name: string,
  footers: readonly Footer[],
  fields: readonly (number | undefined)[],
  options: ParquetOptions,
): SourceColumn {
  const given = fields.map((field, file) =>
    field === undefined ? undefined : footers[file].fields[field].node,
  );
  const type = typeAcross(
    given.map((node, file) => ({ path: footers[file].file.path, type: typeOf(node, options) })),
  );
  if (typeof type === 'string') {
    return {
      name,
      type: NULL,
      unsupportedType: type,
      statistics: { nullable: true },
      partIn: () => ALL_NULL,
    };
  }
  const nodes = given.map((node) =>
    typeof node === 'string' || node?.type.kind === 'null' ? undefined : node,
  );
  const factsIn = (file: number, group: RowGroup): ChunkFacts | undefined => {
    const node = nodes[file];
    if (node?.kind !== 'leaf') return undefined;
    const facts = group.leaves[node.index];
    if (options.useStatistics === false) return withoutStatistics(facts);
    return options.canHaveNan === false ? { ...facts, nans: facts.nans ?? 0 } : facts;
  };
  const partIn = (file: number, group: RowGroup): Part => {
    const root = nodes[file];
    if (root === undefined || root.kind === 'leaf') return factsIn(file, group)?.chunk ?? ALL_NULL;
    return { kind: 'nested', root, chunks: leavesOf(root).map(({ index }) => group.leaves[index].chunk) };
  };
  const pieces = (): Piece[] =>
    footers.flatMap(({ file, groups }, index) =>
      groups.map((group) => ({ file, rows: group.rows, facts: factsIn(index, group) })),
    );
  const isFlat = nodes.every((node) => node === undefined || node.kind === 'leaf');
  let statistics: ColumnStatistics | undefined;
  return {
    name,
    type,
    // Most queries use few of the columns, and need not pay for the rest.
    get statistics() {
      return (statistics ??= isFlat ? statisticsOf(type, pieces()) : nestedStatistics(nodes));
    },
    partIn,
    factsIn,
    extreme: (end) => (isFlat ? extremeOf(type, pieces(), end) : undefined),
  };
}

function typeOf(node: Node | string | undefined, { binaryAsString }: ParquetOptions): SqlType | string {
  if (typeof node !== 'object') return node ?? NULL;
  return binaryAsString ? withBlobsAsText(node.type) : node.type;
}

/** A footer counts the NULLs of leaves, which says little about the column. */
function nestedStatistics(nodes: readonly (Node | undefined)[]): ColumnStatistics {
  return { nullable: nodes.some((node) => node === undefined || node.defined > 0) };
}

/** `values` has one entry for each file. */
function constantColumn(name: string, type: SqlType, values: readonly Datum[]): SourceColumn {
  const statistics = pathStatistics(type, values);
  return { name, type, values, statistics, partIn: (file) => ({ kind: 'constant', value: values[file] }) };
}

function rowNumberColumn(footers: readonly Footer[]): SourceColumn {
  const most = footers
    .flatMap(({ groups }) => groups.slice(-1))
    .reduce((rows, last) => Math.max(rows, last.firstRow + last.rows), 1);
  return {
    name: ROW_NUMBER,
    type: BIGINT,
    statistics: { nullable: false, range: { min: 0n, max: BigInt(most - 1) }, distinct: most },
    partIn: (_, group) => ({ kind: 'rowNumber', first: group.firstRow }),
  };
}
