/** Reads morsels, which are ranges of bytes. A morsel has the rows whose separators lie within it. */
import { required, SqlError } from '../../../planner/index.ts';
import { type Json, parseJson } from '../../functions/json/parse.ts';
import { type Chunk, rewindHeap, writeDatum } from '../../memory/index.ts';
import { pack } from '../../values/index.ts';
import { LateRow } from '../files/late-row.ts';
import { PathColumnReader } from '../files/path-columns.ts';
import { TextMorsels } from '../files/text-morsels.ts';
import type { Reader, ReaderContext, Wait } from '../source.ts';
import { Columns } from './columns.ts';
import { Converter, Misfit } from './convert.ts';
import { columnsOf, type JsonDetails, type JsonFile } from './description.ts';
import { WHOLE_ROW } from './kernels/job.ts';
import { type Leftover, Scanner } from './scanner.ts';
import { type Morsel, Splitter } from './splitter.ts';

export class JsonReader implements Reader {
  private readonly scanner: Scanner;
  private readonly splitter: Splitter;
  private readonly columns: Columns;
  private readonly converter: Converter;
  private readonly pathColumns: readonly (PathColumnReader | undefined)[];
  private readonly heap: number;
  private readonly morsels: TextMorsels<JsonFile>;
  private morsel: Morsel | undefined;
  private isStarted = false;

  constructor(
    private readonly details: JsonDetails,
    private readonly context: ReaderContext,
  ) {
    this.morsels = new TextMorsels(details.files, details.morselBytes);
    const { workspace } = context;
    const { schema, scanColumns, planned } = details;
    const stored = planned.filter((column) => scanColumns[column].values === undefined);
    this.scanner = new Scanner(workspace, details);
    this.splitter = new Splitter(this.scanner.window, context);
    this.columns = new Columns(workspace, schema, [...new Set(stored)], details.wantsEveryKey);
    this.converter = new Converter(details.ignoresErrors);
    this.heap = workspace.heap();
    const bench = { workspace, heap: this.heap, batchRows: this.columns.batchRows };
    this.pathColumns = planned.map((column) => {
      const { type, values } = scanColumns[column];
      return values && new PathColumnReader(bench, type, values);
    });
  }

  open(index: number): void {
    this.morsel = this.morsels.open(index);
    this.isStarted = false;
  }

  next(): Chunk | Wait | undefined {
    const morsel = required(this.morsel, 'open morsel');
    try {
      return this.read(morsel);
    } catch (error) {
      if (error instanceof SqlError) this.throwEarlierError(morsel);
      throw error;
    }
  }

  close(): void {
    this.morsels.close();
  }

  private read(morsel: Morsel): Chunk | Wait | undefined {
    const { scanner, splitter } = this;
    if (!this.isStarted) {
      const start = splitter.startOf(morsel);
      if (typeof start !== 'number') return start;
      if (start === morsel.to) return this.finish(morsel);
      scanner.begin({ file: morsel.file, layout: morsel.source.layout, start, until: morsel.to });
      this.isStarted = true;
    }
    const rows = scanner.scan(this.columns);
    if (rows === undefined) return this.finish(morsel);
    rewindHeap(this.heap);
    for (const leftover of scanner.leftovers(this.columns)) this.convert(morsel, leftover);
    const vectors = this.details.planned.map(
      (column, index) =>
        this.pathColumns[index]?.read(this.morsels.fileIndex) ?? this.columns.result(column, rows),
    );
    return { rows, vectors };
  }

  private finish(morsel: Morsel): undefined {
    this.splitter.noteRead(morsel);
  }

  /** One lost quote or bracket makes nonsense of all later morsels, so the first mistake is the one to report. */
  private throwEarlierError(morsel: Morsel): void {
    const unchecked = this.splitter.uncheckedBefore(morsel, this.details.morselBytes);
    if (unchecked.length === 0) return;
    const reader = new JsonReader(this.details, this.context);
    try {
      for (const index of unchecked) {
        reader.open(index);
        while (reader.read(required(reader.morsel, 'open morsel')) !== undefined);
      }
    } finally {
      reader.close();
    }
  }

  private convert({ file, source }: Morsel, { row, column, text }: Leftover): void {
    const { scanner } = this;
    try {
      const json = parseJson(text.toString());
      if (column === WHOLE_ROW) this.checkKeys(json);
      else this.convertCell(json, row, column);
    } catch (error) {
      if (!(error instanceof Misfit)) throw error;
      const located = file.errorAt(scanner.placeOf(row, 'start'), error.message, error.hint, 'DATA_ERROR');
      throw error.isLate ? new LateRow(located, source.path, scanner.placeOf(row, 'entry')) : located;
    }
  }

  /** The kernels have already read the first value of each key that they know. */
  private checkKeys(json: Json): void {
    const { schema, wantsEveryKey } = this.details;
    const isWanted = (column: number): boolean =>
      column < 0 ? wantsEveryKey : this.columns.vectors.has(column);
    this.converter.members(json, schema.row, '', isWanted);
  }

  private convertCell(json: Json, row: number, column: number): void {
    const { schema, scanColumns } = this.details;
    const form = columnsOf(schema)[column];
    const value = this.converter.value(json, form, scanColumns[column].name);
    writeDatum(required(this.columns.vectors.get(column), 'vector'), row, pack(value, form.type), this.heap);
  }
}
