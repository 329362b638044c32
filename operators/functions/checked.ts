/** Arithmetic that fails the query when it goes wrong, and says on which values. */
import { type Call, type Range, required, SqlError, typeName } from '../../planner/index.ts';
import { rangeOfType } from '../../planner/index.ts';
import { arena, INT128_RANGE } from '../memory/index.ts';
import { type Emitter, type ExactValue, expect, type TextValue, type Value } from '../values/index.ts';
import { hostRoutine, I32 } from '../wasm/index.ts';
import { DATE_RANGE, TIMESTAMP_RANGE } from './calendar.ts';
import { emitCast } from './casts/index.ts';
import { join } from './strings.ts';
import { type Checked, checkedAdd, checkedMultiply, checkedNegate, checkedSubtract, checkRange } from './wide.ts';
import { VARCHAR } from '../../planner/index.ts';

const raiseForCall = hostRoutine('raiseForCall', [I32, I32], [], (message, length) => {
  throw new SqlError('DATA_ERROR', arena().text(message, length));
});
