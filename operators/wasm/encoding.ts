/** The binary format's smallest pieces. */

/** Instructions as a tree of bytes, so that joining two expressions copies nothing. */
export type Code = number | readonly Code[];

export function flatten(code: Code, into: number[]): void {
  if (typeof code === 'number') into.push(code);
  else for (let index = 0; index < code.length; index++) flatten(code[index], into);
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
  return vector([...Buffer.from(text)]);
}

/** Alignment is only a hint to plain loads and stores, so they all claim none. */
export function memoryOperand(offset: number, alignment = 0): Code {
  return [alignment, unsignedLeb(offset)];
}

export function simd(opcode: number): Code {
  return [0xfd, unsignedLeb(opcode)];
}
