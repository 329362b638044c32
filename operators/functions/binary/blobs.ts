/** BLOBs, and the ways to write bytes as text. */
import { isUtf8 } from 'node:buffer';
import { BIGINT, BLOB, isUntypedString, SqlError, VARCHAR } from '../../../planner/index.ts';
import { copyBytes, type Emitter, exact, expect, type Value } from '../../values/index.ts';
import { quoteValue } from '../casts/index.ts';
import type { Family } from '../definition.ts';
import { type Overload, scalar } from '../overloads.ts';
import { computed, fixed } from './signature.ts';

const MAX_REPEATED_BYTES = 2 ** 28;
const LENGTH_RANGE = { min: 0n, max: 2n ** 32n - 1n };
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
const MAX_CHARACTER_BYTES = 4;

function bufferOf(bytes: string | Uint8Array): Buffer {
  return typeof bytes === 'string'
    ? Buffer.from(bytes)
    : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

function malformed(text: string, notation: string): SqlError {
  return new SqlError('DATA_ERROR', `${quoteValue(text)} is not ${notation}`);
}

function decode(bytes: Uint8Array, onError: string): string {
  const buffer = bufferOf(bytes);
  if (isUtf8(buffer)) return buffer.toString();
  const mode = onError.toLowerCase();
  if (mode !== 'replace' && mode !== 'ignore') {
    throw new SqlError('DATA_ERROR', 'The BLOB is not valid UTF-8', {
      hint: "Give decode a second argument, 'replace' or 'ignore'.",
    });
  }
  let text = '';
  for (let at = 0; at < buffer.length; ) {
    const length = characterBytes(buffer, at);
    if (length > 0) text += buffer.toString('utf8', at, at + length);
    else if (mode === 'replace') text += '?';
    at += Math.max(1, length);
  }
  return text;
}

/** It is 0 if no character starts there. */
function characterBytes(buffer: Buffer, at: number): number {
  for (let length = 1; length <= MAX_CHARACTER_BYTES; length++) {
    if (isUtf8(buffer.subarray(at, at + length))) return length;
  }
  return 0;
}

function hex(bytes: string | Uint8Array): string {
  return bufferOf(bytes).toString('hex').toUpperCase();
}

function unhex(text: string): Uint8Array {
  if (/[^\da-f]/i.test(text)) throw malformed(text, 'hexadecimal');
  return Buffer.from(text.length % 2 === 0 ? text : `0${text}`, 'hex');
}

function bin(bytes: string | Uint8Array): string {
  return Array.from(bufferOf(bytes), (byte) => byte.toString(2).padStart(8, '0')).join('');
}

function unbin(text: string): Uint8Array {
  if (/[^01]/.test(text)) throw malformed(text, 'binary');
  const bytes = text.padStart(8 * Math.ceil(text.length / 8), '0').match(/.{8}/g) ?? [];
  return Uint8Array.from(bytes, (bits) => Number.parseInt(bits, 2));
}

function fromBase64(text: string): Uint8Array {
  if (text.length % 4 !== 0 || !BASE64.test(text)) throw malformed(text, 'Base64');
  return Buffer.from(text, 'base64');
}

function repeat(bytes: Uint8Array, count: bigint): Uint8Array {
  const length = count > 0n ? bytes.length * Number(count) : 0;
  if (length > MAX_REPEATED_BYTES) {
    throw new SqlError('LIMIT_EXCEEDED', `repeat can make at most ${MAX_REPEATED_BYTES / 2 ** 20} MB`);
  }
  return length === 0 ? new Uint8Array() : Buffer.alloc(length, bytes);
}

function octetLength({ f }: Emitter, [bytes]: readonly Value[]): Value {
  return exact(LENGTH_RANGE, f.let(expect('text', bytes).length.toI64U()));
}

function concatenate(e: Emitter, args: readonly Value[]): Value {
  const [first, second] = args.map((arg) => expect('text', arg));
  const length = e.f.let(first.length.add(second.length));
  const pointer = e.allocate(length);
  copyBytes(e.f, pointer, first.pointer, first.length);
  copyBytes(e.f, pointer.add(first.length), second.pointer, second.length);
  return { kind: 'text', pointer, length, pinned: false };
}

/** Where text would do too, a string literal is text. */
function notForLiterals(overload: Overload): Overload {
  return {
    ...overload,
    resolve: (args) => (args.some(isUntypedString) ? undefined : overload.resolve(args)),
  };
}

export const BLOB_FAMILY: Family = {
  title: 'BLOBs',
  notes:
    'A BLOB is cast to and from text in which `\\xFF` stands for any byte. `encode` and `decode` take the bytes ' +
    'as they are. Unlike in DuckDB, `octet_length` also takes text, and `bin` a BLOB.',
  functions: [
    scalar('encode', [fixed([VARCHAR], BLOB, (_, [text]) => text)], {
      about: 'The bytes of the text, in UTF-8.',
      example: ["encode('né')", 'n\\xC3\\xA9'],
    }),
    scalar(
      'decode',
      [
        computed('decode', [BLOB], VARCHAR, (bytes: Uint8Array) => decode(bytes, 'strict')),
        computed('decode', [BLOB, VARCHAR], VARCHAR, decode),
      ],
      {
        canFail: true,
        about:
          "Reads the bytes as UTF-8. A stray byte is an error, or with `'replace'` a `?`, or with `'ignore'` left out.",
        example: ["decode('n\\xC3\\xA9'::BLOB)", 'né'],
      },
    ),
    scalar(
      'octet_length',
      [fixed([VARCHAR], BIGINT, octetLength), notForLiterals(fixed([BLOB], BIGINT, octetLength))],
      {
        about: 'The number of bytes.',
        example: ["octet_length('\\xAA\\xBB'::BLOB)", '2'],
      },
    ),
    scalar('||', [notForLiterals(fixed([BLOB, BLOB], BLOB, concatenate))], {
      about: 'The bytes of one BLOB, then those of the other.',
      example: ["'\\xAA'::BLOB || '\\xBB'::BLOB", '\\xAA\\xBB'],
    }),
    scalar('repeat', [computed('repeat', [BLOB, BIGINT], BLOB, repeat)], {
      canFail: true,
      about: 'The bytes, so many times over.',
      example: ["repeat('\\xAA'::BLOB, 2)", '\\xAA\\xAA'],
    }),
    scalar(
      'hex',
      [computed('hex', [VARCHAR], VARCHAR, hex), notForLiterals(computed('hex', [BLOB], VARCHAR, hex))],
      {
        aliases: ['to_hex'],
        about: 'Two hexadecimal digits for each byte.',
        example: ["hex('né')", '6EC3A9'],
      },
    ),
    scalar('unhex', [computed('unhex', [VARCHAR], BLOB, unhex)], {
      aliases: ['from_hex'],
      canFail: true,
      about: 'The bytes that hexadecimal digits stand for. An odd number of digits gets a leading zero.',
      example: ["unhex('6EC3A9')", 'n\\xC3\\xA9'],
    }),
    scalar(
      'bin',
      [computed('bin', [VARCHAR], VARCHAR, bin), notForLiterals(computed('bin', [BLOB], VARCHAR, bin))],
      {
        aliases: ['to_binary'],
        about: 'Eight binary digits for each byte.',
        example: ["bin('a')", '01100001'],
      },
    ),
    scalar('unbin', [computed('unbin', [VARCHAR], BLOB, unbin)], {
      aliases: ['from_binary'],
      canFail: true,
      about: 'The bytes that binary digits stand for.',
      example: ["unbin('1100001')", 'a'],
    }),
    scalar(
      'to_base64',
      [computed('base64', [BLOB], VARCHAR, (bytes: Uint8Array) => bufferOf(bytes).toString('base64'))],
      {
        aliases: ['base64'],
        about: 'The bytes in Base64, with padding.',
        example: ["to_base64('a'::BLOB)", 'YQ=='],
      },
    ),
    scalar('from_base64', [computed('from_base64', [VARCHAR], BLOB, fromBase64)], {
      canFail: true,
      about: 'The bytes that Base64 stands for. The padding must be there.',
      example: ["from_base64('YQ==')", 'a'],
    }),
  ],
};
