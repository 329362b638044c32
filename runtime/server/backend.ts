/** What one client has on the server: a session, its transaction, and its named statements and portals. */
import { SqlError } from '../../planner/index.ts';
import { type Connection, sessionOf } from '../connection.ts';
import type { Database } from '../database.ts';
import type { Session } from '../session.ts';
import { installCatalog } from './catalog/index.ts';
import { shownColumns, tagOf } from './commands.ts';
import { WireError } from './errors.ts';
import type { Portal } from './portal.ts';
import type { Prepared } from './prepared.ts';
import { TransactionBlock } from './transaction-block.ts';
import { Variables } from './variables.ts';
import type { Wire } from './wire.ts';

const MAX_STATEMENTS = 10_000;
const MAX_STATEMENT_CHARACTERS = 2 ** 25;
const MAX_PORTALS = 64;

export class Backend {
  session: Session;
  variables: Variables;
  block: TransactionBlock;
  private connection: Connection;
  private readonly statements = new Map<string, Prepared>();
  private statementCharacters = 0;
  private readonly portals = new Map<string, Portal>();

  constructor(
    private readonly db: Database,
    private readonly wire: Wire,
    private readonly id: number,
    private readonly startup: ReadonlyMap<string, string>,
  ) {
    this.connection = db.connect();
    this.session = sessionOf(this.connection);
    this.variables = new Variables(this.session);
    this.block = new TransactionBlock(this.session);
  }

  open(): Promise<void> {
    installCatalog(this.connection, this.variables, this.id);
    return this.variables.start(this.startup);
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  statement(name: string): Prepared {
    const found = this.statements.get(name);
    if (found === undefined)
      throw new WireError('26000', `There is no prepared statement "${name}"`, {
        routine: 'FetchPreparedStatement',
      });
    return found;
  }

  addStatement(name: string, prepared: Prepared): void {
    if (this.statements.has(name))
      throw new WireError('42P05', `The prepared statement "${name}" already exists`);
    const characters = this.statementCharacters + name.length + prepared.text.length;
    if (name !== '' && (this.statements.size >= MAX_STATEMENTS || characters > MAX_STATEMENT_CHARACTERS))
      throw new WireError('54000', 'This connection has too many prepared statements');
    this.statements.set(name, prepared);
    this.statementCharacters = characters;
  }

  dropStatement(name: string): void {
    const dropped = this.statements.get(name);
    if (dropped !== undefined) this.statementCharacters -= name.length + dropped.text.length;
    this.statements.delete(name);
  }

  portal(name: string): Portal {
    const found = this.portals.get(name);
    if (found === undefined) throw new WireError('34000', `There is no portal "${name}"`);
    return found;
  }

  async addPortal(name: string, portal: Portal): Promise<void> {
    if (name !== '' && this.portals.has(name))
      throw new WireError('42P03', `The portal "${name}" already exists`);
    await this.dropPortal(name);
    if (this.portals.size >= MAX_PORTALS)
      throw new WireError('54000', `A connection has at most ${MAX_PORTALS} portals`);
    this.portals.set(name, portal);
  }

  async dropPortal(name: string): Promise<void> {
    await this.portals.get(name)?.close();
    this.portals.delete(name);
  }

  async dropPortals(): Promise<void> {
    for (const name of this.portals.keys()) await this.dropPortal(name);
  }

  /** Makes its columns known, if it has any. Gives its tag if it is a command that is thereby done. */
  async start(portal: Portal, signal: AbortSignal): Promise<string | undefined> {
    const { command } = portal.prepared;
    const warn = (C: string, M: string): void => this.wire.report('N', { S: 'WARNING', V: 'WARNING', C, M });
    this.block.admit(command);
    if (portal.isStarted) return undefined;
    switch (command.kind) {
      case 'empty':
        return undefined;
      case 'show':
        portal.hold(shownColumns(command.name), [[this.variables.get(command.name) ?? null]]);
        return undefined;
      case 'set':
        await this.variables.set(command.name, command.value);
        return command.isReset ? 'RESET' : 'SET';
      case 'deallocate':
        if (command.name !== undefined) this.statement(command.name);
        for (const name of command.name === undefined ? this.statements.keys() : [command.name])
          this.dropStatement(name);
        return command.name === undefined ? 'DEALLOCATE ALL' : 'DEALLOCATE';
      case 'discard':
        await this.startAfresh();
        return 'DISCARD ALL';
      case 'sql': {
        const { statement, text } = command;
        if (statement.kind === 'begin') return this.block.begin(statement.isReadOnly, warn);
        if (statement.kind === 'commit' || statement.kind === 'rollback') {
          await this.dropPortals();
          return this.block.end(statement.kind, warn);
        }
        await cancellably(portal, signal, () => portal.start(this.session, text));
        return undefined;
      }
    }
  }

  /** Sends its rows, or at most so many. What it gives tells the client how the portal then stands. */
  async execute(
    portal: Portal,
    maxRows: number,
    signal: AbortSignal,
    started?: () => void,
  ): Promise<() => void> {
    const { command } = portal.prepared;
    const { wire } = this;
    if (portal.isSpent) throw new WireError('55000', 'The portal has run, and cannot run again');
    const ownTag = await this.start(portal, signal);
    portal.isSpent = command.kind !== 'empty' && portal.columns.length === 0;
    started?.();
    const sent = await cancellably(portal, signal, () =>
      portal.send(wire, maxRows, this.session.settings.timeZone, signal),
    );
    const tag =
      ownTag ?? (command.kind === 'sql' ? tagOf(command.statement, sent, portal.rowsChanged) : 'SHOW');
    if (command.kind === 'empty') return () => wire.out.message('I');
    return sent === maxRows
      ? () => wire.out.message('s')
      : () => wire.out.message('C', () => wire.out.string(tag));
  }

  private async startAfresh(): Promise<void> {
    if (this.block.isOpen) throw new WireError('25001', 'DISCARD ALL cannot run in a transaction');
    await this.dropPortals();
    for (const name of this.statements.keys()) this.dropStatement(name);
    await this.close();
    this.connection = this.db.connect();
    this.session = sessionOf(this.connection);
    this.variables = new Variables(this.session);
    this.block = new TransactionBlock(this.session);
    await this.open();
  }
}

async function cancellably<Result>(
  portal: Portal,
  signal: AbortSignal,
  work: () => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const cancel = (): void => void portal.close(new SqlError('CANCELLED', 'The query was cancelled'));
  signal.addEventListener('abort', cancel);
  try {
    return await work();
  } finally {
    signal.removeEventListener('abort', cancel);
  }
}
