import { randomFillSync } from 'node:crypto';
import {
  rangeOfType,
  required,
  SqlError,
  TIMESTAMPTZ,
  UNSIGNED_BIAS,
  UUID,
  unsigned,
} from '../../../planner/index.ts';
import { type Emitter, exact, expect, highOf, type Value } from '../../values/index.ts';
import { hostRoutine, I64 } from '../../wasm/index.ts';
import type { Family } from '../definition.ts';
import { inJavaScript } from '../in-javascript.ts';
import { scalar, takes } from '../overloads.ts';

const TOP_BIT = -(2n ** 63n);
/** Positions in the high word. */
const VERSION_SHIFT = 12;
const TIME_SHIFT = 16;

const entropy = new BigInt64Array(512);
let used = entropy.length;

const randomWord = hostRoutine('randomWord', [], [I64], () => {
  if (used === entropy.length) {
    randomFillSync(entropy);
    used = 0;
  }
  return entropy[used++];
});

const currentMillis = hostRoutine('currentMillis', [], [I64], () => BigInt(Date.now()));

/** Both versions are 48 leading bits, the version, and random bits around the variant's two. */
function newUuid({ f }: Emitter, version: 4 | 7): Value {
  const [leading] = f.call(version === 7 ? currentMillis : randomWord);
  const [[middle], [trailing]] = [f.call(randomWord), f.call(randomWord)];
  const high = leading
    .shl(TIME_SHIFT)
    .or(version << VERSION_SHIFT)
    .or(middle.and(0xfff));
  return exact(
    required(rangeOfType(UUID), 'range'),
    f.let(trailing.shrU(2).or(TOP_BIT)),
    f.let(high.xor(TOP_BIT)),
  );
}

function versionOf({ f }: Emitter, [uuid]: readonly Value[]): Value {
  return exact({ min: 0n, max: 15n }, f.let(highOf(expect('exact', uuid)).shrU(VERSION_SHIFT).and(15)));
}

function timestampOf(uuid: bigint): bigint {
  const high = (uuid + UNSIGNED_BIAS) >> 64n;
  const version = (high >> BigInt(VERSION_SHIFT)) & 15n;
  if (version !== 7n)
    throw new SqlError('DATA_ERROR', `Only a UUID of version 7 holds a time, not one of ${version}`);
  return (high >> BigInt(TIME_SHIFT)) * 1000n;
}

export const UUID_FAMILY: Family = {
  title: 'UUIDs',
  notes: "New UUIDs draw on the system's secure random numbers.",
  functions: [
    scalar('uuid', [takes([], UUID, (e) => newUuid(e, 4))], {
      aliases: ['gen_random_uuid', 'uuidv4'],
      volatile: true,
      about: 'A random UUID, of version 4, anew for each row.',
      example: ['uuid_extract_version(uuid())', '4'],
    }),
    scalar('uuidv7', [takes([], UUID, (e) => newUuid(e, 7))], {
      volatile: true,
      about: 'A UUID of version 7: the current millisecond, then random bits.',
      example: ['uuid_extract_version(uuidv7())', '7'],
    }),
    scalar('uuid_extract_version', [takes(['UUID'], unsigned(32), versionOf)], {
      about: 'The version that the UUID states.',
      example: ["uuid_extract_version('018f0000-0000-7000-8000-000000000001')", '7'],
    }),
    scalar(
      'uuid_extract_timestamp',
      [inJavaScript('uuid_extract_timestamp', ['UUID'], TIMESTAMPTZ, timestampOf)],
      {
        canFail: true,
        about: 'When a UUID of version 7 was made.',
        example: [
          "uuid_extract_timestamp('018f0000-0000-7000-8000-000000000001')",
          '2024-04-21 09:32:31.104+00',
        ],
      },
    ),
  ],
};
