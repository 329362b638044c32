/** Digests of text and blobs, and a quick hash of any values. */
import { hash } from 'node:crypto';
import { type SqlType, signedRange, UHUGEINT, VARCHAR } from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import { type Emitter, exact, GOLDEN, hashValues, type Value } from '../../values/index.ts';
import { hostRoutine, I32, i32, i64 } from '../../wasm/index.ts';
import { textAt, textInHeap } from '../on-host.ts';
import { type Overload, scalar, TYPES, takes } from '../overloads.ts';
import { rangeOf } from '../wide.ts';
import { MD5_STATE_BYTES, md5 } from './md5.ts';

const BYTE_STRINGS = ['VARCHAR', 'BLOB'] as const;
const HEX_DIGITS = Buffer.from('0123456789abcdef');
const UNSIGNED_64 = rangeOf(0n, 2n ** 64n - 1n);

function digest(algorithm: string): Overload[] {
  const routine = hostRoutine(algorithm, [I32, I32, I32], [I32, I32], (heap, pointer, length) =>
    textInHeap(heap, hash(algorithm, arena().slice(pointer, length))),
  );
  return BYTE_STRINGS.map((type) =>
    takes([type], VARCHAR, (e, [{ pointer, length }]) =>
      textAt(e.f.call(routine, e.instance.scratchHeap(), pointer, length)),
    ),
  );
}

/** `read` is given the address of the 16 bytes. */
function fromMd5(returns: SqlType, read: (e: Emitter, digest: I32) => Value): Overload[] {
  return BYTE_STRINGS.map((type) =>
    takes([type], returns, (e, [{ pointer, length }]) => {
      const state = e.f.let(e.instance.reserve(MD5_STATE_BYTES));
      e.f.call(md5, state, pointer, length);
      return read(e, state);
    }),
  );
}

const MD5_TEXT = fromMd5(VARCHAR, (e, digest) => {
  const [pointer, digits] = [e.allocate(i32(32)), e.bytes(HEX_DIGITS)];
  e.f.for(0, 16, (index) => {
    const byte = e.f.let(digest.add(index).loadU8());
    e.f.store8(pointer.at(index, 2), digits.add(byte.shrU(4)).loadU8());
    e.f.store8(pointer.at(index, 2), digits.add(byte.and(15)).loadU8(), 1);
  });
  return textAt([pointer, i32(32)]);
});

/** A UHUGEINT is held with its top bit flipped. */
const MD5_NUMBER = fromMd5(UHUGEINT, ({ f }, digest) =>
  exact(signedRange(128), f.let(digest.loadI64()), f.let(digest.loadI64(8).xor(-(2n ** 63n)))),
);

function halfOfMd5(offset: number): Overload[] {
  return fromMd5(TYPES.UBIGINT, ({ f }, digest) => exact(UNSIGNED_64, f.let(digest.loadI64(offset)), i64(0)));
}

/** A hash table reads only the top bits, but `hash(x) % n` reads the bottom ones. */
function hashOfValues({ f }: Emitter, args: readonly Value[]): Value {
  const mixed = f.let(hashValues(f, args).add(GOLDEN));
  mixed.set(mixed.xor(mixed.shrU(32)).mul(GOLDEN));
  return exact(UNSIGNED_64, f.let(mixed.xor(mixed.shrU(32))), i64(0));
}

const HASH: Overload = {
  parameters: ['ANY', '…'],
  resolve: (args) =>
    args.length > 0 ? { parameters: args.map(({ type }) => type), returns: TYPES.UBIGINT } : undefined,
  emit: hashOfValues,
};

export const HASH_FUNCTIONS = [
  scalar('hash', [HASH], {
    strict: false,
    about:
      "A `UBIGINT` that equal values share, NULL included. It is quick and not cryptographic. The numbers are not DuckDB's and may change between versions, so do not store them.",
    example: ["hash('a', 1) = hash('a', 1::BIGINT)", 'true'],
  }),
  scalar('md5', MD5_TEXT, {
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
  scalar('md5_number', MD5_NUMBER, {
    about: 'The MD5 digest, read as a little-endian `UHUGEINT`.',
    example: ["md5_number('a')", '129134844867590561315626153795017621772'],
  }),
  scalar('md5_number_upper', halfOfMd5(0), {
    about: 'The first eight bytes of the MD5 digest, read as a little-endian `UBIGINT`.',
    example: ["md5_number_upper('a')", '12157170054180749580'],
  }),
  scalar('md5_number_lower', halfOfMd5(8), {
    about: 'The last eight bytes of the MD5 digest, read as a little-endian `UBIGINT`.',
    example: ["md5_number_lower('a')", '7000413967451013937'],
  }),
];
