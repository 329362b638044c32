/** How code on any thread reaches a user's function, which lives on the main thread. The layer above connects it. */
import { required, SqlError } from '../../../planner/index.ts';

export interface Question {
  readonly callee: number;
  readonly rows: number;
  /** The packed arguments of one row after another. */
  readonly bytes: Uint8Array;
}

export interface Pending {
  hasCome(): boolean;
  /** The packed results. Throws if the function did. */
  take(): Uint8Array;
}

export interface Line {
  post(question: Question): Pending;
  /** Holds the thread until the results come, or until the word at `stopFlag` is set. */
  ask(question: Question, stopFlag: number): Uint8Array;
}

/** What was thrown cannot cross threads, so this names the callee that keeps it. */
export class CallFailed extends SqlError {
  constructor(
    { message, hint, cause }: Pick<SqlError, 'message' | 'hint' | 'cause'>,
    readonly callee: number,
  ) {
    super('DATA_ERROR', message, { hint, cause });
  }
}

let current: Line | undefined;

export function connectLine(line: Line): void {
  current = line;
}

export function line(): Line {
  return required(current, 'line to user functions');
}
