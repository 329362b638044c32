/** Node stays alive while somebody awaits the engine, and only then: not for a stream that nobody reads. */
const NEVER_MS = 2 ** 30;

let anchor: NodeJS.Timeout | undefined;
let waiting = 0;

export async function keptAlive<T>(promise: Promise<T>): Promise<T> {
  anchor ??= setInterval(() => {}, NEVER_MS);
  if (waiting++ === 0) anchor.ref();
  try {
    return await promise;
  } finally {
    if (--waiting === 0) anchor.unref();
  }
}
