import { type Pausable, SqlError, type TableColumn } from '../../../planner/index.ts';
import { ARENA_BYTES, arena, type Shape, shapeOfType, Workspace } from '../../memory/index.ts';
import { type FileVersion, nameOfFiles } from '../files/file.ts';
import { mapFetching } from '../files/mirror.ts';
import { type ScanColumn, withPathColumns } from '../files/path-columns.ts';
import { lengthOf } from '../files/text-file.ts';
import { morselsIn } from '../files/text-morsels.ts';
import type { Finding, ReaderPlan, ScanSource } from '../source.ts';
import { columnsOf, type JsonDetails, type Schema } from './description.ts';
import { describeFile } from './layout.ts';
import type { JsonOptions } from './options.ts';
import { fetchSample, Sample } from './sample.ts';
import { SHARED_BYTES_A_MORSEL } from './splitter.ts';

/** Files that have surprised more often will go on doing so, and are sampled whole. */
const MAX_LATE_ROWS = 3;

class JsonSource implements ScanSource {
  readonly columns: readonly TableColumn[];
  readonly rows: number;
  readonly maxRows: bigint;
  readonly morsels: number;
  readonly valueCost = 60;
  private readonly fileEnds: number[] = [];
  private isStarred = false;

  constructor(
    readonly name: string,
    private readonly details: Omit<JsonDetails, 'planned' | 'wantsEveryKey'>,
    rowsAByte: number,
  ) {
    const { files, scanColumns, morselBytes } = details;
    const bytes = files.reduce((sum, file) => sum + lengthOf(file) - file.dataStart, 0);
    for (const file of files) this.fileEnds.push((this.fileEnds.at(-1) ?? 0) + morselsIn(file, morselBytes));
    this.columns = scanColumns.map(({ name, type }) => ({ name, type, statistics: { nullable: true } }));
    this.rows = Math.ceil(bytes * rowsAByte);
    this.maxRows = BigInt(bytes);
    this.morsels = this.fileEnds.at(-1) ?? 0;
  }

  shape(column: number): Shape {
    return shapeOfType(this.columns[column].type, true);
  }

  pathValues(column: number): ScanColumn['values'] {
    return this.details.scanColumns[column].values;
  }

  findings(): Finding[] {
    const { files, schema } = this.details;
    return [
      ['layout', files[0].layout, 'the first values lie so'],
      [
        'records',
        String(schema.isRecord),
        schema.isRecord ? 'the keys are the columns' : 'each value is one cell',
      ],
    ];
  }

  noteStar(): void {
    this.isStarred = true;
  }

  plan(planned: readonly number[]): ReaderPlan<JsonDetails> {
    const { morsels, fileEnds, details } = this;
    const { schema, files, morselBytes } = details;
    const takesWholeRows = columnsOf(schema).every((_, column) => planned.includes(column));
    const wantsEveryKey = schema.row.inferred && (this.isStarred || takesWholeRows);
    return {
      format: 'json',
      morsels,
      fileEnds,
      bufferBytes: 3 * morselBytes,
      sharedBytes: files.every(({ layout }) => layout === 'lines') ? 0 : morsels * SHARED_BYTES_A_MORSEL,
      details: { ...details, planned, wantsEveryKey },
    };
  }
}

export function* describeFiles(versions: readonly FileVersion[], given: JsonOptions): Pausable<ScanSource> {
  const lateRows = versions.flatMap((version) => version.lateRows ?? []).length;
  const options = lateRows > MAX_LATE_ROWS ? { ...given, sampleRows: Infinity } : given;
  const files = mapFetching(versions, (version) => {
    fetchSample(version, versions.length, options);
    return describeFile(version, options);
  });
  const owner = arena().openOwner(ARENA_BYTES);
  try {
    const { schema, rows, bytes } = yield* new Sample(new Workspace(owner), files, options).take();
    const name = nameOfFiles(versions);
    if (options.records && !schema.isRecord && rows > 0) {
      const hint = 'Pass records=false to read each row as one value.';
      throw new SqlError('DATA_ERROR', `The rows of ${name} are not objects whose keys can be columns`, {
        hint,
      });
    }
    const paths = files.map(({ path }) => path);
    const scanColumns = withPathColumns(storedColumns(schema, options), paths, options);
    const { morselBytes, maxRowBytes, ignoresErrors } = options;
    const details = { files, schema, scanColumns, morselBytes, maxRowBytes, ignoresErrors };
    return new JsonSource(name, details, rows / Math.max(1, bytes));
  } finally {
    arena().closeOwner(owner);
  }
}

function storedColumns({ row: { type }, isRecord }: Schema, { columns }: JsonOptions): readonly ScanColumn[] {
  return columns ?? (isRecord && type.kind === 'struct' ? type.fields : [{ name: 'json', type }]);
}
