import {
  and,
  asJoinKey,
  guardedSides,
  compare,
  type Expr,
  type Join,
  type JoinBound,
  type JoinKey,
  joinBounds,
  outputIds,
  required,
  splitConditions,
  unsigned,
} from '../../../planner/index.ts';
import { emitExpression, type Scope } from '../../expressions/index.ts';
import { scalarFunction } from '../../functions/registry.ts';
import { anyNull, decoded, hashValues, keyWord, type Value } from '../../values/index.ts';
import type { FunctionBuilder, I32, I64 } from '../../wasm/index.ts';

const MAX_KEYS = 16;

export interface JoinKeys {
  readonly keys: readonly JoinKey[];
  readonly residual: readonly Expr[];
  /** Up to two of the residual conditions, for a range index. */
  readonly bounds: readonly JoinBound[];
  /** An uncorrelated IN: the mark's test is the key, and NULLs are accounted for apart from the table. */
  readonly keyIsMarkTest: boolean;
}

export function joinKeys(join: Join): JoinKeys {
  if (join.mark !== undefined && join.conditions.length === 0) {
    const key = asJoinKey(join.mark.test, outputIds(join.inputs[0]), outputIds(join.inputs[1]));
    if (key?.nullsMatch === false) return { keys: [key], residual: [], bounds: [], keyIsMarkTest: true };
  }
  return {
    ...withFewKeys(splitConditions(join)),
    bounds: joinBounds(join)
      .slice(0, 2)
      .map((bound) => guardedSides(join, bound)),
    keyIsMarkTest: false,
  };
}

/** All the keys are in hand at once, so past some number they become one hash and are tested afterwards. */
function withFewKeys({
  keys,
  residual,
}: Pick<JoinKeys, 'keys' | 'residual'>): Pick<JoinKeys, 'keys' | 'residual'> {
  if (keys.length <= MAX_KEYS) return { keys, residual };
  const others = keys.slice(MAX_KEYS);
  const hashed = {
    left: hashOf(others.map(({ left }) => left)),
    right: hashOf(others.map(({ right }) => right)),
    nullsMatch: false,
  };
  const tests = others.map(({ left, right, nullsMatch }) => compare(nullsMatch ? 'is' : '=', left, right));
  return { keys: [...keys.slice(0, MAX_KEYS), hashed], residual: [and(tests), ...residual] };
}

function hashOf(exprs: readonly Expr[]): Expr {
  const share = Math.ceil(exprs.length / MAX_KEYS);
  const args =
    share === 1
      ? exprs
      : Array.from({ length: Math.ceil(exprs.length / share) }, (_, index) =>
          hashOf(exprs.slice(index * share, (index + 1) * share)),
        );
  return { kind: 'call', fn: required(scalarFunction('hash'), 'hash'), type: unsigned(64), args };
}

/** The two sides have different dictionaries, so keys are never codes. */
export function keyValues(row: Scope, keys: readonly JoinKey[], side: 'left' | 'right'): Value[] {
  return keys.map((key) => decoded(row.e, emitExpression(row, key[side])));
}

/** Whether the row can match nothing; undefined if it always may. */
export function hasNullKey(keys: readonly JoinKey[], values: readonly Value[]): I32 | undefined {
  return anyNull(values.filter((_, index) => !keys[index].nullsMatch));
}

/** A lone key is its own word, which keeps integers as they are for a direct key map. */
export function hasOwnWord(keys: readonly JoinKey[]): boolean {
  return keys.length === 1 && !keys[0].nullsMatch;
}

export function joinWord(f: FunctionBuilder, keys: readonly JoinKey[], values: readonly Value[]): I64 {
  return hasOwnWord(keys) ? keyWord(f, values[0]) : hashValues(f, values);
}
