/** `create_sort_key`: the keys of an ORDER BY as one BLOB, whose bytes sort as the rows do. */
import { BLOB, type Expr, VARCHAR } from '../../../planner/index.ts';
import { type Emitter, emitPack, NULL_TAG, packedBytes, type Value } from '../../values/index.ts';
import { i32, i64, select } from '../../wasm/index.ts';
import { allocateText } from '../bytes-builder.ts';
import { badArgument, constantText, type Overload, scalar } from '../overloads.ts';

export interface Ordering {
  readonly isDescending: boolean;
  readonly nullsFirst: boolean;
}

/** From such text as `desc nulls last`. Either half may be missing. */
export function parseOrdering(text: string | undefined): Ordering {
  const match = text?.trim().match(/^(asc|desc)?(?:ending)?\s*(?:nulls[ _](first|last))?$/i);
  if (!match) throw badArgument("An order must be a constant such as 'ASC' or 'DESC NULLS FIRST'");
  return {
    isDescending: match[1]?.toLowerCase() === 'desc',
    nullsFirst: match[2]?.toLowerCase() === 'first',
  };
}

/** No packed element is a prefix of another, so inverting its bytes reverses its order. */
function sortKey(e: Emitter, args: readonly Value[], exprs: readonly Expr[]): Value {
  const { f } = e;
  const keys = args.flatMap((value, at) =>
    at % 2 === 0 ? { value, type: exprs[at].type, ...parseOrdering(constantText(exprs[at + 1])) } : [],
  );
  const bytes = keys.reduce((sum, key) => sum.add(packedBytes(e, key.value, key.type).toI64U()), i64(0));
  const { pointer } = allocateText(e, f.let(bytes));
  const at = f.let(pointer);
  for (const { value, type, isDescending, nullsFirst } of keys) {
    const tag = f.let(at);
    emitPack(e, at, value, type);
    if (isDescending) f.for(tag.add(1), at, (byte) => f.store8(byte, byte.loadU8().xor(0xff)));
    if (nullsFirst) f.store8(tag, select(tag.loadU8().eq(NULL_TAG), i32(0), tag.loadU8()));
  }
  return { kind: 'text', pointer, length: f.let(at.sub(pointer)), pinned: false };
}

const KEYS: Overload = {
  parameters: ['ANY', 'VARCHAR', '…'],
  resolve(args) {
    if (args.length === 0 || args.length % 2 === 1) return undefined;
    for (let at = 1; at < args.length; at += 2) parseOrdering(constantText(args[at]));
    return { parameters: args.map(({ type }, at) => (at % 2 === 0 ? type : VARCHAR)), returns: BLOB };
  },
  emit: (e, args, call) => sortKey(e, args, call.args),
};

export const CREATE_SORT_KEY = scalar('create_sort_key', [KEYS], {
  readsConstant: (position) => position % 2 === 1,
  strict: false,
  about:
    "A BLOB that sorts as the values would, each in the order given after it. Its bytes are not DuckDB's.",
  example: ["create_sort_key(2, 'desc nulls last') < create_sort_key(1, 'desc nulls last')", 'true'],
});
