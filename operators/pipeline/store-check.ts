import { internalError } from '../../planner/index.ts';
import { PAGE_OWNERS } from '../memory/index.ts';
import { DATA_BASE, hostRoutine, I32, routine } from '../wasm/index.ts';

const reportWildStore = hostRoutine('reportWildStore', [I32], [], (address) => {
  throw internalError(`Generated code stored at ${address >>> 0}, in a page that its query does not own`);
});

const checkStore = routine('checkStore', [I32], [], (f, address) => {
  const ownerOf = (at: I32): I32 => at.shrU(16).shl(1).loadU16(PAGE_OWNERS);
  f.if(ownerOf(address).ne(ownerOf(DATA_BASE)), () => f.call(reportWildStore, address));
});

/** A wild store in the arena never traps. With BOBBIN_CHECK_STORES=1, as in tests, it fails the query. */
export function storeCheck(): typeof checkStore | undefined {
  return process.env.BOBBIN_CHECK_STORES === '1' ? checkStore : undefined;
}
