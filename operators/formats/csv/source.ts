import { type Datum, SqlError, type TableColumn } from '../../../planner/index.ts';
import { type Shape, shapeOfType } from '../../memory/index.ts';
import { nameOfFiles } from '../files/file.ts';
import { withPathColumns } from '../files/path-columns.ts';
import { lengthOf } from '../files/text-file.ts';
import { morselsIn } from '../files/text-morsels.ts';
import type { ReaderPlan, ScanSource, SideTable } from '../source.ts';
import { ambiguitiesIn, type CsvDetails } from './description.ts';
import { Ledger } from './ledger.ts';
import { SHARED_BYTES_A_MORSEL } from './reader.ts';
import { rejectTables } from './rejects.ts';
import type { Survey } from './survey.ts';

/** A morsel and its bitmaps stay in the processor's cache from reading to conversion. */
const MORSEL_BYTES = 2 ** 19;

export class CsvSource implements ScanSource {
  readonly name: string;
  readonly columns: readonly TableColumn[];
  readonly rows: number;
  readonly maxRows: bigint;
  readonly morsels: number;
  readonly valueCost = 40;
  private readonly details: Omit<CsvDetails, 'planned'>;
  private readonly fileEnds: readonly number[];
  private isScanned = false;

  constructor(private readonly survey: Survey) {
    const { files, columns, options, bytesARow } = survey;
    const scanColumns = withPathColumns(
      columns.map(({ name, format }) => ({ name, type: format.type })),
      files.map(({ path }) => path),
      options,
    );
    const morselBytes = options.morselBytes ?? MORSEL_BYTES;
    const bytes = files.reduce((sum, file) => sum + lengthOf(file) - file.dataStart, 0);
    let morsels = 0;
    this.fileEnds = files.map((file) => (morsels += morselsIn(file, morselBytes)));
    this.name = nameOfFiles(files);
    this.columns = scanColumns.map(({ name, type }) => ({ name, type, statistics: { nullable: true } }));
    this.rows = Math.ceil(bytes / bytesARow);
    this.maxRows = BigInt(bytes);
    // The planner starts no more readers than there are morsels.
    this.morsels = options.isParallel === false ? Math.min(1, morsels) : morsels;
    const ledger = options.storesRejects ? Ledger.create(morsels).words : undefined;
    this.details = { files, columns, scanColumns, morselBytes, ledger };
  }

  shape(column: number): Shape {
    return shapeOfType(this.columns[column].type, true);
  }

  pathValues(column: number): readonly Datum[] | undefined {
    return this.details.scanColumns[column].values;
  }

  sideTables(): SideTable[] {
    return this.isScanned && this.details.ledger !== undefined
      ? rejectTables(this.survey.options, this.details)
      : [];
  }

  plan(planned: readonly number[]): ReaderPlan<CsvDetails> {
    this.isScanned = true;
    const { fileEnds } = this;
    const details = { ...this.details, planned };
    const ambiguity = ambiguitiesIn(details).at(0);
    if (ambiguity !== undefined && this.survey.isThorough)
      throw new SqlError('DATA_ERROR', `${this.name}: ${ambiguity.message}`);
    const morsels = fileEnds.at(-1) ?? 0;
    return {
      format: 'csv',
      morsels,
      fileEnds,
      bufferBytes: 4 * details.morselBytes,
      sharedBytes: morsels * SHARED_BYTES_A_MORSEL,
      details,
    };
  }
}
