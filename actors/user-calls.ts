/**
 * Carries calls of user functions between the pool's threads and the main thread. Questions and answers are
 * copies, so one that outlives its query touches none of the arena.
 */
import { setImmediate } from 'node:timers/promises';
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import {
  arena,
  CallFailed,
  connectLine,
  Packer,
  type Pending,
  type Question,
  Stopped,
  Unpacker,
} from '../operators/index.ts';
import { asSqlError, atOnce, type Pausable, required, SqlError } from '../planner/index.ts';
import { Doorbell, ring } from './doorbell.ts';
import { inSlices } from './slices.ts';

/** Reads one row's arguments and writes its result, or throws. */
export type Callee = (args: Unpacker, results: Packer) => void;

interface Reply {
  readonly ticket: number;
  /** A string says why there are no results. */
  readonly answer: Uint8Array | string;
}

const callees = new Map<number, { readonly callee: Callee; readonly errors: SqlError[] }>();
let lastCallee = 0;

/** Lasts for one statement, so that an end to the statement is an end to its calls. */
export function admitCallee(callee: Callee): { readonly id: number; readonly release: () => void } {
  connectToOwnThread();
  lastCallee = (lastCallee % 2 ** 30) + 1;
  const id = lastCallee;
  callees.set(id, { callee, errors: [] });
  return { id, release: () => callees.delete(id) };
}

/** The error as it was on the main thread, with its cause. */
export function errorOfCallee(id: number, message: string): SqlError | undefined {
  return callees.get(id)?.errors.find((error) => error.message === message);
}

/** Pauses after each row. */
function* answering({ callee: id, rows, bytes }: Question): Pausable<Uint8Array> {
  const [args, results] = [new Unpacker(bytes), new Packer()];
  for (let row = 0; row < rows; row++) {
    const admitted = callees.get(id);
    if (admitted === undefined) throw new SqlError('CANCELLED', 'The statement has ended');
    try {
      admitted.callee(args, results);
    } catch (error) {
      const failure = new CallFailed(asSqlError(error), id);
      admitted.errors.push(failure);
      throw failure;
    }
    yield;
  }
  return results.bytes().slice();
}

/** The main thread's end of one thread's line. */
export function answerCalls(port: MessagePort, thread: number): void {
  port.on('message', ({ ticket, question }: { ticket: number; question: Question }) => {
    // A port delivers all that is waiting in one turn of the event loop, however long each takes.
    void setImmediate()
      .then(() => inSlices(answering(question)))
      .catch((error: unknown) => asSqlError(error).message)
      .then((answer) => {
        port.postMessage({ ticket, answer } satisfies Reply);
        ring(thread);
      });
  });
  port.unref();
}

/** A pool thread's end. */
export function connectToMainThread(port: MessagePort, thread: number): void {
  const doorbell = new Doorbell(thread);
  const waiting = new Map<number, (answer: Reply['answer']) => void>();
  let lastTicket = 0;
  const deliver = ({ ticket, answer }: Reply): void => {
    waiting.get(ticket)?.(answer);
    waiting.delete(ticket);
  };
  port.on('message', deliver).unref();

  function post(question: Question): Pending {
    let answer: Reply['answer'] | undefined;
    waiting.set(++lastTicket, (given) => {
      answer = given;
    });
    port.postMessage({ ticket: lastTicket, question });
    return {
      hasCome() {
        // The ring may be heard before the port is.
        for (let next = receiveMessageOnPort(port); next !== undefined; next = receiveMessageOnPort(port))
          deliver(next.message as Reply);
        return answer !== undefined;
      },
      take() {
        if (typeof answer === 'string') throw new CallFailed({ message: answer }, question.callee);
        return required(answer, 'answer');
      },
    };
  }

  function ask(question: Question, stopFlag: number): Uint8Array {
    const pending = post(question);
    for (;;) {
      const rings = doorbell.rings();
      if (pending.hasCome()) return pending.take();
      if (Atomics.load(arena().words, stopFlag >>> 2) !== 0) throw new Stopped();
      doorbell.block(rings);
    }
  }
  connectLine({ post, ask });
}

/** For constants, and for the actors of a seeded schedule. */
function connectToOwnThread(): void {
  connectLine({
    ask: (question) => atOnce(answering(question)),
    post: (question) => ({ hasCome: () => true, take: () => atOnce(answering(question)) }),
  });
}
