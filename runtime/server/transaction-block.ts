/**
 * PostgreSQL's rules around our transactions. After an error a block takes nothing but its end, and statements
 * that are sent together without BEGIN commit together.
 */
import { readRequest } from '../options.ts';
import type { Session } from '../session.ts';
import type { Command } from './commands.ts';
import { WireError } from './errors.ts';

type Warn = (sqlState: string, message: string) => void;

export class TransactionBlock {
  private state: 'none' | 'implicit' | 'explicit' | 'failed' = 'none';

  constructor(private readonly session: Session) {}

  /** As ReadyForQuery says it. */
  get status(): 'I' | 'T' | 'E' {
    return this.state === 'failed' ? 'E' : this.state === 'explicit' ? 'T' : 'I';
  }

  get isOpen(): boolean {
    return this.state !== 'none';
  }

  admit(command: Command): void {
    const ends = command.kind === 'sql' && ['commit', 'rollback'].includes(command.statement.kind);
    if (this.state === 'failed' && !ends && command.kind !== 'empty')
      throw new WireError(
        '25P02',
        'The transaction has failed, and takes no statement until it is rolled back',
      );
  }

  async beginImplicitly(): Promise<void> {
    if (this.state !== 'none') return;
    await this.run('BEGIN');
    this.state = 'implicit';
  }

  async commitImplicit(): Promise<void> {
    if (this.state === 'implicit') await this.end('commit', () => {});
  }

  async begin(isReadOnly: boolean, warn: Warn): Promise<string> {
    if (this.state === 'explicit') warn('25001', 'A transaction is already open');
    else if (this.state === 'implicit' && isReadOnly)
      throw new WireError('25001', 'BEGIN READ ONLY must come before any change');
    if (this.state === 'none') await this.run(isReadOnly ? 'BEGIN READ ONLY' : 'BEGIN');
    this.state = 'explicit';
    return 'BEGIN';
  }

  /** Gives what was really done. */
  async end(asked: 'commit' | 'rollback', warn: Warn): Promise<string> {
    const { state } = this;
    const verb = state === 'failed' ? 'ROLLBACK' : asked.toUpperCase();
    this.state = 'none';
    if (state === 'none' || state === 'implicit') warn('25P01', 'No transaction was begun');
    if (state === 'implicit' || state === 'explicit') await this.run(verb);
    return verb;
  }

  async fail(): Promise<void> {
    this.state = this.status === 'I' ? 'none' : 'failed';
    if (this.session.transaction !== undefined) await this.run('ROLLBACK');
  }

  private run(text: string): Promise<void> {
    return this.session.runScript(readRequest(text, { timeoutMs: 0 }));
  }
}
