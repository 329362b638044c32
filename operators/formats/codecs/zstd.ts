import type { ZSTDDecoder } from 'zstddec';
import { required } from '../../../planner/index.ts';

let decoder: ZSTDDecoder | undefined;
let loading: Promise<void> | undefined;

async function load(): Promise<void> {
  const { ZSTDDecoder } = await import('zstddec');
  const loaded = new ZSTDDecoder();
  await loaded.init();
  decoder = loaded;
}

/** Undefined once this thread has the decoder. */
export function prepareZstd(): Promise<void> | undefined {
  if (decoder !== undefined) return undefined;
  loading ??= load();
  return loading;
}

/** The decoder reports bad input only by giving some other number of bytes. */
export function zstdDecoder(): ZSTDDecoder {
  return required(decoder, 'zstd decoder');
}
