/** A statement with its values. Its query runs only a few blocks ahead of what the client has taken. */
import { rowsOfChunk, unpack } from '../../operators/index.ts';
import { type Datum, type Parameter, SqlError, type Statement } from '../../planner/index.ts';
import { readRequest } from '../options.ts';
import { Parameters } from '../parameters.ts';
import { type ResultColumn, VALUES_AT_ONCE } from '../results/index.ts';
import type { Session } from '../session.ts';
import { describe } from '../statements/describe.ts';
import type { StatementRun } from '../statements/run.ts';
import { encoderOf } from './encode.ts';
import { WireError } from './errors.ts';
import type { FieldWriter } from './fields.ts';
import { isBinary, type Prepared } from './prepared.ts';
import { modifierOf, oidOf, wireTypeOf } from './types.ts';
import type { Wire } from './wire.ts';

export class Portal {
  columns: readonly ResultColumn[] = [];
  isStarted = false;
  /** It has run, and has no rows to be asked for again. */
  isSpent = false;
  private run: StatementRun | undefined;
  private rows: Iterator<Datum[], undefined> = [].values();

  constructor(
    readonly prepared: Prepared,
    private readonly parameters: readonly Parameter[],
    private readonly formats: readonly number[],
  ) {}

  get rowsChanged(): number | undefined {
    return this.run?.rowCount;
  }

  /** Settles when the columns are known. A statement that changes something has done so by then. */
  async start(session: Session, text: string): Promise<void> {
    this.isStarted = true;
    const request = { ...readRequest(text, {}), parameters: Parameters.ofConstants(this.parameters) };
    this.run = session.start(request, (columns) => {
      const types = columns.map(({ type }) => type);
      return {
        maxValues: VALUES_AT_ONCE,
        accept: (chunk) => {
          this.rows = rowsOfChunk(chunk, types).values();
        },
      };
    });
    await this.run.started.catch(() => this.run?.finish());
    this.columns = this.run.columns;
    this.prepared.checkPromise(this.columns);
  }

  /** Learns the columns without starting. */
  async foresee(session: Session, statement: Statement, signal: AbortSignal): Promise<void> {
    if (!this.isStarted) this.columns = (await describe(session, statement, this.parameters, signal)).columns;
  }

  /** For rows that are not the engine's. */
  hold(columns: readonly ResultColumn[], rows: Datum[][]): void {
    this.isStarted = true;
    this.columns = columns;
    this.rows = rows.values();
  }

  describe(out: FieldWriter): void {
    describeRows(out, this.columns, this.formats);
  }

  /** Gives how many rows it sent. With that many asked for, there may be more. */
  async send(wire: Wire, maxRows: number, timeZone: string, signal: AbortSignal): Promise<number> {
    const { out } = wire;
    const types = this.columns.map(({ type }) => type);
    checkFormats(this.formats, this.columns);
    const encoders = types.map((type, at) => encoderOf(type, isBinary(this.formats, at), timeZone));
    for (let sent = 0; ; ) {
      if (sent === maxRows) return sent;
      const { value: row } = this.rows.next();
      if (row === undefined) {
        if ((await this.run?.read()) !== true) return sent;
        continue;
      }
      out.message('D', () => {
        out.int16(row.length);
        for (let at = 0; at < row.length; at++) encoders[at](out, unpack(row[at], types[at]));
      });
      sent++;
      if (!wire.isFull) continue;
      await wire.flush(signal);
      signal.throwIfAborted();
    }
  }

  async close(reason = new SqlError('CANCELLED', 'The portal was closed')): Promise<void> {
    await this.run?.cancel(reason);
  }
}

function checkFormats({ length }: readonly number[], columns: readonly ResultColumn[]): void {
  if (columns.length > 0 && length > 1 && length !== columns.length)
    throw new WireError('08P01', `There are ${length} formats for ${columns.length} columns`);
}

export function describeRows(
  out: FieldWriter,
  columns: readonly ResultColumn[],
  formats: readonly number[],
): void {
  if (columns.length === 0) return out.message('n');
  checkFormats(formats, columns);
  out.message('T', () => {
    out.int16(columns.length);
    for (const [at, { name, type }] of columns.entries()) {
      const wired = wireTypeOf(type);
      // It is not said which table, and which of its columns, this is.
      out.string(name).int32(0).int16(0);
      out
        .int32(oidOf(wired))
        .int16(wired.isArray ? -1 : wired.scalar.bytes)
        .int32(modifierOf(type));
      out.int16(Number(isBinary(formats, at)));
    }
  });
}
