/** Fails the query from generated code, and says on which values. */
import { type Call, isNested, type Range, SqlError, type SqlType, typeName } from '../../planner/index.ts';
import { arena } from '../memory/index.ts';
import type { Emitter, ExactValue, Value } from '../values/index.ts';
import { hostRoutine, I32, I64 } from '../wasm/index.ts';
import { datumOfWords, wordsOfValue } from './casts/host.ts';
import { formatDatum, quoteValue } from './casts/index.ts';
import { typeCode, typeOfCode } from './casts/type-code.ts';
import { type Checked, checkRange } from './wide.ts';

const PLACEHOLDER = '{}';

/** The values for the message that is about to be raised. */
const shown: string[] = [];

const showValue = hostRoutine('showValue', [I32, I64, I64], [], (code, ...words) => {
  const type = typeOfCode(code);
  const text = formatDatum(datumOfWords(type, ...words), type);
  shown.push(isQuoted(type) ? quoteValue(text) : text);
});

const raiseWithValues = hostRoutine('raiseWithValues', [I32, I32], [], (pointer, length) => {
  const values = shown.splice(0);
  const template = arena().text(pointer, length);
  throw new SqlError(
    'DATA_ERROR',
    template.replaceAll(PLACEHOLDER, () => values.shift() ?? ''),
  );
});

function isShown(type: SqlType): boolean {
  return type.kind !== 'blob' && !isNested(type);
}

function isQuoted({ kind }: SqlType): boolean {
  return ['varchar', 'date', 'time', 'timestamp', 'interval'].includes(kind);
}

function callTemplate({ fn: { name }, args }: Call): string {
  const blanks = args.map(({ type }) => (isShown(type) ? PLACEHOLDER : '…'));
  if (args.length === 2 && !/^\w/.test(name)) return blanks.join(` ${name} `);
  return `${name}(${blanks.join(', ')})`;
}

/** The checks of one call. A message ends with the call as it was made: `Division by zero in 7 % 0`. */
export class Checks {
  constructor(
    private readonly e: Emitter,
    private readonly args: readonly Value[],
    private readonly call: Call,
  ) {}

  /** An absent condition is one that the ranges rule out. */
  refuse(condition: I32 | undefined, problem: string): void {
    if (condition === undefined) return;
    const { e, args, call } = this;
    e.f.if(condition, () => {
      for (const [index, arg] of args.entries()) {
        const { type } = call.args[index];
        if (isShown(type)) e.f.call(showValue, typeCode(type), ...wordsOfValue(arg));
      }
      const { pointer, length } = e.text(`${problem} in ${callTemplate(call)}`);
      e.f.call(raiseWithValues, pointer, length);
      e.f.unreachable();
    });
  }

  refuseOverflow(condition: I32 | undefined): void {
    this.refuse(condition, `${typeName(this.call.type)} overflow`);
  }

  passed({ value, overflow }: Checked): ExactValue {
    this.refuseOverflow(overflow);
    return value;
  }

  within(value: ExactValue, limit: Range): ExactValue {
    return this.passed(checkRange(value, limit));
  }
}
