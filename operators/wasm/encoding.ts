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

/** Alignment is only a hint to plain loads and stores, so they all claim none. */
export function memoryOperand(offset: number, alignment = 0): Code {
  return [alignment, unsignedLeb(offset)];
}

export function simd(opcode: number): Code {
  return [0xfd, unsignedLeb(opcode)];
}
