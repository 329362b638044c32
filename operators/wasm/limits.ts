/** What V8 refuses to compile. The figures are those of WebAssembly's JavaScript interface. */
import { SqlError } from '../../planner/index.ts';

const MAX_LOCALS = 50_000;
const MAX_FUNCTION_BYTES = 7_654_321;

export function verifyFunctionSize(locals: number, bytes: number): void {
  if (locals <= MAX_LOCALS && bytes <= MAX_FUNCTION_BYTES) return;
  throw new SqlError(
    'LIMIT_EXCEEDED',
    'One step of the statement has too many columns or expressions to be compiled',
    {
      hint: 'Select only the columns that are needed, or split the statement.',
    },
  );
}
