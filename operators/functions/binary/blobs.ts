/** BLOBs, and the ways to write bytes as text. */
import { isUtf8 } from 'node:buffer';
import { BIGINT, BLOB, isUntypedString, SqlError, VARCHAR } from '../../../planner/index.ts';
import { type Emitter, type TextValue, type Value } from '../../values/index.ts';
import { MAX_VALUE_BYTES, tooLong } from '../bytes-builder.ts';
import { quoteValue } from '../casts/index.ts';
import type { Family } from '../definition.ts';
import { inJavaScript } from '../in-javascript.ts';
import { onlyIf, type Overload, scalar, takes } from '../overloads.ts';
import { join, lengthValue } from '../text/strings.ts';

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
  if (length > MAX_VALUE_BYTES) throw tooLong();
  return length === 0 ? new Uint8Array() : Buffer.alloc(length, bytes);
}

function octetLength({ f }: Emitter, [{ length }]: readonly TextValue[]): Value {
  return lengthValue(f, length);
}

/** Where text would do too, a string literal is text. */
function notForLiterals(overload: Overload): Overload {
  return onlyIf(overload, (args) => !args.some(isUntypedString));
}

export const BLOB_FAMILY: Family = {
  title: 'BLOBs',
  notes:
    'A BLOB is cast to and from text in which `\\xFF` stands for any byte. `encode` and `decode` take the bytes ' +
    'as they are. Unlike in DuckDB, `octet_length` also takes text, and `bin` a BLOB.',
  functions: [
    scalar('encode', [takes(['VARCHAR'], BLOB, (_, [text]) => text)], {
      about: 'The bytes of the text, in UTF-8.',
      example: ["encode('né')", 'n\\xC3\\xA9'],
    }),
    scalar(
      'decode',
      [
        inJavaScript('decode', ['BLOB'], VARCHAR, (bytes) => decode(bytes, 'strict')),
        inJavaScript('decode', ['BLOB', 'VARCHAR'], VARCHAR, decode),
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
      [takes(['VARCHAR'], BIGINT, octetLength), notForLiterals(takes(['BLOB'], BIGINT, octetLength))],
      {
        about: 'The number of bytes.',
        example: ["octet_length('\\xAA\\xBB'::BLOB)", '2'],
      },
    ),
    scalar('||', [notForLiterals(takes(['BLOB', 'BLOB'], BLOB, join))], {
      about: 'The bytes of one BLOB, then those of the other.',
      example: ["'\\xAA'::BLOB || '\\xBB'::BLOB", '\\xAA\\xBB'],
    }),
    scalar('repeat', [inJavaScript('repeat', ['BLOB', 'BIGINT'], BLOB, repeat)], {
      canFail: true,
      about: 'The bytes, so many times over.',
      example: ["repeat('\\xAA'::BLOB, 2)", '\\xAA\\xAA'],
    }),
    scalar(
      'hex',
      [
        inJavaScript('hex', ['VARCHAR'], VARCHAR, hex),
        notForLiterals(inJavaScript('hex', ['BLOB'], VARCHAR, hex)),
      ],
      {
        aliases: ['to_hex'],
        about: 'Two hexadecimal digits for each byte.',
        example: ["hex('né')", '6EC3A9'],
      },
    ),
    scalar('unhex', [inJavaScript('unhex', ['VARCHAR'], BLOB, unhex)], {
      aliases: ['from_hex'],
      canFail: true,
      about: 'The bytes that hexadecimal digits stand for. An odd number of digits gets a leading zero.',
      example: ["unhex('6EC3A9')", 'n\\xC3\\xA9'],
    }),
    scalar(
      'bin',
      [
        inJavaScript('bin', ['VARCHAR'], VARCHAR, bin),
        notForLiterals(inJavaScript('bin', ['BLOB'], VARCHAR, bin)),
      ],
      {
        aliases: ['to_binary'],
        about: 'Eight binary digits for each byte.',
        example: ["bin('a')", '01100001'],
      },
    ),
    scalar('unbin', [inJavaScript('unbin', ['VARCHAR'], BLOB, unbin)], {
      aliases: ['from_binary'],
      canFail: true,
      about: 'The bytes that binary digits stand for.',
      example: ["unbin('1100001')", 'a'],
    }),
    scalar(
      'to_base64',
      [inJavaScript('base64', ['BLOB'], VARCHAR, (bytes) => bufferOf(bytes).toString('base64'))],
      {
        aliases: ['base64'],
        about: 'The bytes in Base64, with padding.',
        example: ["to_base64('a'::BLOB)", 'YQ=='],
      },
    ),
    scalar('from_base64', [inJavaScript('from_base64', ['VARCHAR'], BLOB, fromBase64)], {
      canFail: true,
      about: 'The bytes that Base64 stands for. The padding must be there.',
      example: ["from_base64('YQ==')", 'a'],
    }),
  ],
};
