/** A statement that a client has sent ahead of its values. */
import { listOf, type Parameter, type SqlType, VARCHAR } from '../../planner/index.ts';
import type { ResultColumn } from '../results/index.ts';
import type { Session } from '../session.ts';
import { describe } from '../statements/describe.ts';
import { type Command, shownColumns } from './commands.ts';
import { decode } from './decode.ts';
import { WireError } from './errors.ts';
import { parameterOf, type Slot, standInFor } from './parameters.ts';
import { oidOf, wireTypeNumbered, wireTypeOf } from './types.ts';

export interface Signature {
  readonly slots: readonly Slot[];
  readonly columns: readonly ResultColumn[];
}

/** Both leave the type to us. */
const UNSPECIFIED = [0, 705];
const MAX_PARAMETERS = 65535;

export class Prepared {
  /** What the client has been told, and may go on to rely on. */
  private promised: { readonly oids: string; version: number } | undefined;
  private readonly declared: readonly (Slot | undefined)[];
  private readonly used: number;
  private slots: readonly Slot[] | undefined;

  constructor(
    /** As the client wrote it. */
    readonly text: string,
    readonly command: Command,
    oids: readonly number[],
  ) {
    const placeholders = command.kind === 'sql' ? command.statement.parameters : [];
    this.used = placeholders.reduce((most, { number }) => Math.max(most, number), 0);
    if (this.used > MAX_PARAMETERS)
      throw new WireError('54000', `There are more than ${MAX_PARAMETERS} parameters`);
    this.declared = Array.from({ length: Math.max(this.used, oids.length) }, (_, at) =>
      declaredSlot(oids[at] ?? 0),
    );
  }

  async promise(session: Session, signal: AbortSignal): Promise<Signature> {
    const { version } = session;
    const signature = await this.describe(session, signal);
    this.promised = { oids: oidsOf(signature.columns), version: version.number };
    return signature;
  }

  /** The client would read the values as the types that it was once told. */
  checkPromise(columns: readonly ResultColumn[], routine?: string): void {
    if (this.promised === undefined || this.promised.oids === oidsOf(columns)) return;
    const hint = 'A table has changed, or a parameter needs a cast.';
    throw new WireError('0A000', 'cached plan must not change result type', { routine, hint });
  }

  private async describe(session: Session, signal: AbortSignal): Promise<Signature> {
    const { command, declared } = this;
    const hasTypes = command.kind === 'sql' && (this.used > 0 || mayGiveRows(command));
    const given = declared.map(standInFor);
    const { parameters = [], columns = command.kind === 'show' ? shownColumns(command.name) : [] } = hasTypes
      ? await describe(session, command.statement, given, signal)
      : {};
    this.slots = this.slotsFor(parameters);
    return { slots: this.slots, columns };
  }

  /** One format may stand for all the values. */
  async bind(
    values: readonly (Buffer | null)[],
    formats: readonly number[],
    session: Session,
    signal: AbortSignal,
  ): Promise<Parameter[]> {
    if (values.length !== this.declared.length || ![0, 1, values.length].includes(formats.length))
      throw new WireError(
        '08P01',
        `The statement takes ${this.declared.length} parameters, but got ${values.length}`,
      );
    // Some statements can be bound only with their values, such as one that reads the file $1.
    if (this.slots === undefined && this.declared.includes(undefined))
      await this.describe(session, signal).catch(() => {});
    signal.throwIfAborted();
    const slots = this.slots ?? this.slotsFor([]);
    const parameters = values.slice(0, this.used).map((bytes, at) => {
      const value = decode(bytes, slots[at], isBinary(formats, at));
      return parameterOf(value, slots[at], session.settings.timeZone);
    });
    await this.revalidate(parameters, session, signal);
    return parameters;
  }

  /** Before anything is changed. Drivers know the routine, and prepare the statement again. */
  private async revalidate(
    parameters: readonly Parameter[],
    session: Session,
    signal: AbortSignal,
  ): Promise<void> {
    const { command, promised } = this;
    if (promised === undefined || command.kind !== 'sql' || !mayGiveRows(command)) return;
    const { version } = session;
    if (command.statement.kind === 'query' && promised.version === version.number && !session.transaction)
      return;
    const { columns } = await describe(session, command.statement, parameters, signal);
    this.checkPromise(columns, 'RevalidateCachedQuery');
    promised.version = version.number;
  }

  private slotsFor(wanted: readonly (SqlType | undefined)[]): Slot[] {
    const { command } = this;
    return this.declared.map((slot, at) => {
      const type = wanted[at] ?? VARCHAR;
      const isArray = command.kind === 'sql' && command.arrays.has(at + 1);
      return slot ?? { ...wireTypeOf(flattened(isArray ? listOf(type) : type)), isDeclared: false };
    });
  }
}

/** PostgreSQL has one type for arrays of any depth. */
function flattened(type: SqlType): SqlType {
  return type.kind === 'list' && type.element.kind === 'list' ? flattened(type.element) : type;
}

export function isBinary(formats: readonly number[], at: number): boolean {
  const format = formats[formats.length === 1 ? 0 : at] ?? 0;
  if (format !== 0 && format !== 1) throw new WireError('22023', `There is no format ${format}`);
  return format === 1;
}

function oidsOf(columns: readonly ResultColumn[]): string {
  return columns.map(({ type }) => oidOf(wireTypeOf(type))).join();
}

function declaredSlot(oid: number): Slot | undefined {
  if (UNSPECIFIED.includes(oid)) return undefined;
  const type = wireTypeNumbered(oid);
  if (type === undefined)
    throw new WireError('0A000', `Parameters of the type with oid ${oid} are not supported`);
  return { ...type, isDeclared: true };
}

export function mayGiveRows({ statement }: Extract<Command, { kind: 'sql' }>): boolean {
  if ('returning' in statement) return (statement.returning?.length ?? 0) > 0;
  if (statement.kind === 'transfer') return statement.verb !== 'import';
  return ['query', 'explain', 'showCreate', 'refresh'].includes(statement.kind);
}
