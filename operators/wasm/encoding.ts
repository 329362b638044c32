/** The binary format's smallest pieces. */

/** Instructions as a tree of bytes, so that joining two expressions copies nothing. */
export type Code = number | readonly Code[];

export function flatten(code: Code, into: number[]): void {
  if (typeof code === 'number') into.push(code);
  else flattenList(code, into);
}

function flattenList(list: readonly Code[], into: number[]): void {
  for (let index = 0; index < list.length; index++) {
    const item = list[index];
    if (typeof item === 'number') into.push(item);
    else flattenList(item, into);
  }
}

/** Bytes that are already flat, in pieces that are copied only once, into the finished module. */
export type Pieces = readonly ArrayLike<number>[];

export function piece(code: Code): number[] {
  const bytes: number[] = [];
  flatten(code, bytes);
  return bytes;
}

export function withSize(pieces: Pieces): Pieces {
  return [piece(unsignedLeb(sizeOf(pieces))), ...pieces];
}

export function joinPieces(pieces: Pieces): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(sizeOf(pieces));
  let offset = 0;
  for (const next of pieces) {
    bytes.set(next, offset);
    offset += next.length;
  }
  return bytes;
}

function sizeOf(pieces: Pieces): number {
  return pieces.reduce((size, { length }) => size + length, 0);
}

export function unsignedLeb(value: number): Code {
  return value < 0x80 ? value : [(value & 0x7f) | 0x80, unsignedLeb(value >>> 7)];
}

export function signedLeb(value: number): Code {
  return value >= -64 && value < 64 ? value & 0x7f : [(value & 0x7f) | 0x80, signedLeb(value >> 7)];
}

export function signedLeb64(value: bigint): Code {
  if (value >= -0x8000_0000n && value < 0x8000_0000n) return signedLeb(Number(value));
  return [Number(value & 0x7fn) | 0x80, signedLeb64(value >> 7n)];
}

export function vector(items: readonly Code[]): Code {
  return [unsignedLeb(items.length), items];
}

export function name(text: string): Code {
  const bytes: number[] = [];
  // Spreading a Buffer takes several times as long.
  for (const byte of Buffer.from(text)) bytes.push(byte);
  return vector(bytes);
}

/** Alignment is only a hint to plain loads and stores, so they all claim none. */
export function memoryOperand(offset: number, alignment = 0): Code {
  return [alignment, unsignedLeb(offset)];
}

export function simd(opcode: number): Code {
  return [0xfd, unsignedLeb(opcode)];
}
