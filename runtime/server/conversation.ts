/** The messages of one client after its handshake, one at a time: simple queries, and the steps of extended ones. */
import { SqlError, splitStatements } from '../../planner/index.ts';
import type { Backend } from './backend.ts';
import { type Command, changesData, readCommand, standsAlone } from './commands.ts';
import { errorFields, fatal, isFatal, positionOf, protocolViolation, WireError } from './errors.ts';
import type { FieldReader } from './fields.ts';
import { describeRows, Portal } from './portal.ts';
import { mayGiveRows, Prepared } from './prepared.ts';
import { oidOf } from './types.ts';
import type { Wire } from './wire.ts';

export const SHUTTING_DOWN = fatal('57P01', 'The server is shutting down');

export class Conversation {
  /** Of the message in hand. */
  private stop = new AbortController();
  /** After an error in an extended query, until Sync. */
  private isSkipping = false;
  private isIdle = false;
  private isDraining = false;
  /** The statement in hand, for the position of an error. */
  private place = { text: '', offset: 0 };

  constructor(
    private readonly wire: Wire,
    private readonly backend: Backend,
    private readonly maxMessageBytes: number,
  ) {
    wire.gone.signal.addEventListener('abort', () => this.cancel());
  }

  cancel(): void {
    this.stop.abort(new SqlError('CANCELLED', 'The query was cancelled'));
  }

  /** Ends it as soon as it has no statement and no transaction. */
  drain(): void {
    this.isDraining = true;
    if (this.isIdle) this.wire.close(SHUTTING_DOWN);
  }

  /** Throws what should end the connection. */
  async run(): Promise<void> {
    const { wire } = this;
    this.ready();
    for (;;) {
      await wire.nextType();
      this.isIdle = false;
      const { type, fields } = await wire.next(this.maxMessageBytes);
      if (type === 'X') return;
      if (this.isSkipping && type !== 'S') continue;
      this.stop = new AbortController();
      this.place = { text: '', offset: 0 };
      try {
        await this.handle(type, fields);
      } catch (error) {
        await this.fail(error);
        this.isSkipping = true;
      }
      if (type === 'Q' || type === 'S' || type === 'F') this.ready();
      if (wire.isFull) await wire.flush();
    }
  }

  private ready(): void {
    const { out } = this.wire;
    const { variables, block } = this.backend;
    for (const [name, value] of variables.news()) out.message('S', () => out.string(name).string(value));
    out.message('Z', () => out.text(block.status));
    this.wire.send();
    this.isSkipping = false;
    this.isIdle = !block.isOpen;
    if (this.isDraining) this.drain();
  }

  private async fail(error: unknown): Promise<void> {
    this.wire.gone.signal.throwIfAborted();
    if (isFatal(error)) throw error;
    this.wire.report('E', errorFields(error, positionOf(error, this.place.text, this.place.offset)));
    this.wire.send();
    await this.backend.dropPortals();
    await this.backend.block.fail();
  }

  private handle(type: string, fields: FieldReader): Promise<void> | void {
    switch (type) {
      case 'Q':
        return this.query(fields.string());
      case 'P':
        return this.parse(
          fields.string(),
          fields.string(),
          fields.list(() => fields.int32()),
        );
      case 'B':
        return this.bind(fields);
      case 'D':
        return isStatement(fields)
          ? this.describeStatement(fields.string())
          : this.describePortal(fields.string());
      case 'E':
        return this.execute(fields.string(), fields.int32());
      case 'C':
        return this.close(isStatement(fields), fields.string());
      case 'S':
        return this.sync();
      case 'H':
        return this.wire.send();
      case 'F':
        throw new WireError('0A000', 'A function can be called only in a statement');
      // What a client may still send of a COPY that was refused.
      case 'd':
      case 'c':
      case 'f':
        return undefined;
      default:
        throw protocolViolation(`There is no message of type ${JSON.stringify(type)}`);
    }
  }

  /** With a syntax error anywhere, none of it runs. */
  private async query(text: string): Promise<void> {
    const { backend, wire } = this;
    backend.dropStatement('');
    const pieces = splitStatements(text).map(({ text: own, offset }) => {
      this.place = { text, offset };
      return { offset, prepared: new Prepared(own, readCommand(own, backend.variables), []) };
    });
    if (pieces.length === 0) {
      await this.sync();
      wire.out.message('I');
    }
    for (const [at, { offset, prepared }] of pieces.entries()) {
      const isLast = at === pieces.length - 1;
      this.place = { text, offset };
      const portal = new Portal(prepared, [], []);
      await backend.addPortal('', portal);
      await this.enter(prepared.command, () => !isLast);
      const conclude = await backend.execute(portal, Infinity, this.stop.signal, () => {
        if (portal.columns.length > 0) portal.describe(wire.out);
      });
      // The client must not hear that the last has succeeded, and then that the commit has not.
      if (isLast) await this.sync();
      conclude();
      if (wire.isFull) await wire.flush();
    }
  }

  /** A lone statement commits by itself, and so never conflicts. */
  private async enter(command: Command, isFollowed: () => boolean | Promise<boolean>): Promise<void> {
    const { block } = this.backend;
    if (standsAlone(command)) await block.commitImplicit();
    else if (changesData(command) && !block.isOpen && (await isFollowed())) await block.beginImplicitly();
  }

  private parse(name: string, text: string, oids: readonly number[]): void {
    this.place = { text, offset: 0 };
    // Even if this one fails, so that a Bind cannot run the one before it.
    if (name === '') this.backend.dropStatement(name);
    if (splitStatements(text).length > 1)
      throw new WireError('42601', 'A prepared statement must be only one');
    const command = readCommand(text, this.backend.variables);
    this.backend.block.admit(command);
    this.backend.addStatement(name, new Prepared(text, command, oids));
    this.wire.out.message('1');
  }

  private async bind(fields: FieldReader): Promise<void> {
    const { backend } = this;
    const [name, prepared] = [fields.string(), backend.statement(fields.string())];
    const [formats, values] = [fields.list(() => fields.int16()), fields.list(() => fields.value())];
    const resultFormats = fields.list(() => fields.int16());
    this.place = { text: prepared.text, offset: 0 };
    backend.block.admit(prepared.command);
    const parameters = await prepared.bind(values, formats, backend.session, this.stop.signal);
    await backend.addPortal(name, new Portal(prepared, parameters, resultFormats));
    this.wire.out.message('2');
  }

  private async describeStatement(name: string): Promise<void> {
    const { out } = this.wire;
    const prepared = this.backend.statement(name);
    this.place = { text: prepared.text, offset: 0 };
    this.backend.block.admit(prepared.command);
    const { slots, columns } = await prepared.promise(this.backend.session, this.stop.signal);
    out.message('t', () => {
      out.int16(slots.length);
      for (const slot of slots) out.int32(oidOf(slot));
    });
    describeRows(out, columns, []);
  }

  /** A query is started to learn its columns, which may depend on its values. A change must wait for Execute. */
  private async describePortal(name: string): Promise<void> {
    const { backend, wire } = this;
    const portal = backend.portal(name);
    const { command, text } = portal.prepared;
    this.place = { text, offset: 0 };
    if (command.kind === 'show' || (command.kind === 'sql' && command.statement.kind === 'query'))
      await backend.start(portal, this.stop.signal);
    else if (command.kind === 'sql' && mayGiveRows(command))
      await portal.foresee(backend.session, command.statement, this.stop.signal);
    portal.describe(wire.out);
  }

  private async execute(name: string, maxRows: number): Promise<void> {
    const portal = this.backend.portal(name);
    this.place = { text: portal.prepared.text, offset: 0 };
    await this.enter(portal.prepared.command, async () => (await this.wire.nextType()) !== 'S');
    const conclude = await this.backend.execute(portal, maxRows > 0 ? maxRows : Infinity, this.stop.signal);
    conclude();
  }

  private async close(isOfStatement: boolean, name: string): Promise<void> {
    if (isOfStatement) this.backend.dropStatement(name);
    else await this.backend.dropPortal(name);
    this.wire.out.message('3');
  }

  /** A portal lasts as long as its transaction. */
  private async sync(): Promise<void> {
    if (this.backend.block.status === 'I') await this.backend.dropPortals();
    await this.backend.block.commitImplicit();
  }
}

function isStatement(fields: FieldReader): boolean {
  const kind = fields.bytes(1).toString('latin1');
  if (kind !== 'S' && kind !== 'P') throw new WireError('08P01', 'Expected a statement or a portal');
  return kind === 'S';
}
