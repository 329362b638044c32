/** Turns decoded columns into rows. */

type Columns = readonly (readonly unknown[])[];
export type Assembler = (columns: Columns, rows: number, into: unknown[]) => void;

/** Below this many rows, compiling a loop takes longer than it saves. */
const ROWS_WORTH_COMPILING = 256;

/** Rows are objects with the given distinct keys, or arrays if there are none. */
export function assembler(keys: readonly string[] | undefined): Assembler {
  const general = keys === undefined ? assembleArrays : objectAssembler(keys);
  let compiled: Assembler | undefined;
  let seen = 0;
  return (columns, rows, into) => {
    seen += rows;
    if (seen >= ROWS_WORTH_COMPILING) compiled ??= compileAssembler(keys, columns.length) ?? general;
    (compiled ?? general)(columns, rows, into);
  };
}

function assembleArrays(columns: Columns, rows: number, into: unknown[]): void {
  for (let row = 0; row < rows; row++) into.push(columns.map((column) => column[row]));
}

function objectAssembler(keys: readonly string[]): Assembler {
  // Every copy already owns each key, so assigning to `__proto__` sets a field like any other.
  const blank: Record<string, unknown> = Object.fromEntries(keys.map((key) => [key, null]));
  return (columns, rows, into) => {
    for (let row = 0; row < rows; row++) {
      const object = { ...blank };
      for (let index = 0; index < keys.length; index++) object[keys[index]] = columns[index][row];
      into.push(object);
    }
  };
}

/**
 * One literal makes each row in a single allocation with one hidden class. Names enter the code only as
 * JSON strings. Undefined where the host forbids making code from text.
 */
function compileAssembler(keys: readonly string[] | undefined, width: number): Assembler | undefined {
  const names = Array.from({ length: width }, (_, index) => `column${index}`);
  const cells = names.map((name, index) => `${keys ? `${keyLiteral(keys[index])}: ` : ''}${name}[row]`);
  const literal = keys ? `{ ${cells.join(', ')} }` : `[${cells.join(', ')}]`;
  const body = `const [${names.join(', ')}] = columns;
    for (let row = 0; row < rows; row++) into.push(${literal});`;
  try {
    // oxlint-disable-next-line typescript/no-implied-eval
    return new Function('columns', 'rows', 'into', body) as Assembler;
  } catch (error) {
    if (error instanceof EvalError) return undefined;
    throw error;
  }
}

/** In a literal, only a computed `__proto__` is an ordinary key. */
function keyLiteral(key: string): string {
  return key === '__proto__' ? '["__proto__"]' : JSON.stringify(key);
}
