/** Digests of text and blobs, and a quick hash of any values. */
import { hash } from 'node:crypto';
import { type SqlType, UHUGEINT, UNSIGNED_BIAS, VARCHAR } from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import { type Emitter, exact, GOLDEN, hashValues, type Value } from '../../values/index.ts';
import { hostRoutine, I32, i64 } from '../../wasm/index.ts';
import { type Overload, scalar, TYPES, takes } from '../overloads.ts';
import { rangeOf } from '../wide.ts';
import { inJavaScript, textAt, written } from '../in-javascript.ts';

const BYTE_STRINGS = ['VARCHAR', 'BLOB'] as const;

function digest(algorithm: string): Overload[] {
  const routine = hostRoutine(algorithm, [I32, I32, I32], [I32, I32], (heap, pointer, length) =>
    written(heap, hash(algorithm, arena().slice(pointer, length))),
  );
  return BYTE_STRINGS.map((type) =>
    takes([type], VARCHAR, (e, [{ pointer, length }]) =>
      textAt(e.f.call(routine, e.instance.scratchHeap(), pointer, length)),
    ),
  );
}

function md5Number(name: string, returns: SqlType, read: (digest: Buffer) => bigint): Overload[] {
  return BYTE_STRINGS.map((type) =>
    inJavaScript(name, [type], returns, (bytes) => read(hash('md5', bytes, 'buffer'))),
  );
}

/** A hash table reads only the top bits, but `hash(x) % n` reads the bottom ones. */
function hashOfValues({ f }: Emitter, args: readonly Value[]): Value {
  const mixed = f.let(hashValues(f, args).add(GOLDEN));
  mixed.set(mixed.xor(mixed.shrU(32)).mul(GOLDEN));
  return exact(rangeOf(0n, 2n ** 64n - 1n), f.let(mixed.xor(mixed.shrU(32))), i64(0));
}

const HASH: Overload = {
  parameters: ['ANY', '…'],
  resolve: (args) =>
    args.length > 0 ? { parameters: args.map(({ type }) => type), returns: TYPES.UBIGINT } : undefined,
  emit: hashOfValues,
};

const WHOLE_MD5 = md5Number(
  'md5_number',
  UHUGEINT,
  (bytes) => (bytes.readBigUInt64LE(8) << 64n) + bytes.readBigUInt64LE(0) - UNSIGNED_BIAS,
);

export const HASH_FUNCTIONS = [
  scalar('hash', [HASH], {
    strict: false,
    about:
      "A `UBIGINT` that equal values share, NULL included. It is quick and not cryptographic. The numbers are not DuckDB's and may change between versions, so do not store them.",
    example: ["hash('a', 1) = hash('a', 1::BIGINT)", 'true'],
  }),
  scalar('md5', digest('md5'), {
    about: 'The MD5 digest, in hexadecimal.',
    example: ["md5('a')", '0cc175b9c0f1b6a831c399e269772661'],
  }),
  scalar('sha1', digest('sha1'), {
    about: 'The SHA-1 digest, in hexadecimal.',
    example: ["sha1('a')", '86f7e437faa5a7fce15d1ddcb9eaeaea377667b8'],
  }),
  scalar('sha256', digest('sha256'), {
    about: 'The SHA-256 digest, in hexadecimal.',
    example: ["sha256('a')", 'ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb'],
  }),
  scalar('md5_number', WHOLE_MD5, {
    about: 'The MD5 digest, read as a little-endian `UHUGEINT`.',
    example: ["md5_number('a')", '129134844867590561315626153795017621772'],
  }),
  scalar(
    'md5_number_upper',
    md5Number('md5_number_upper', TYPES.UBIGINT, (bytes) => bytes.readBigUInt64LE(0)),
    {
      about: 'The first eight bytes of the MD5 digest, read as a little-endian `UBIGINT`.',
      example: ["md5_number_upper('a')", '12157170054180749580'],
    },
  ),
  scalar(
    'md5_number_lower',
    md5Number('md5_number_lower', TYPES.UBIGINT, (bytes) => bytes.readBigUInt64LE(8)),
    {
      about: 'The last eight bytes of the MD5 digest, read as a little-endian `UBIGINT`.',
      example: ["md5_number_lower('a')", '7000413967451013937'],
    },
  ),
];
