import { expect } from 'vitest';
import { inspectEngine } from '../../runtime/inspect.ts';

/** Call once every database of the test file is closed. */
export function expectNoLeak(): void {
  expect(inspectEngine()).toMatchObject({ pagesInUse: 0, liveActors: 0 });
}
