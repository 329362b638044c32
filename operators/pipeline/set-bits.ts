/** For each byte, a vector of eight 16-bit lanes: `laneOf` each of its set bits, lowest first, and then zeros. */
export function tableOfSetBits(laneOf: (bit: number) => number): Uint8Array {
  const lanes = new Uint16Array(256 * 8);
  for (let byte = 0; byte < 256; byte++) {
    const bits = [0, 1, 2, 3, 4, 5, 6, 7].filter((bit) => byte & (1 << bit));
    lanes.set(bits.map(laneOf), byte * 8);
  }
  return new Uint8Array(lanes.buffer);
}
