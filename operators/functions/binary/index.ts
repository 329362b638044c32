/** Functions of BLOBs, UUIDs and UHUGEINTs. */
import type { Family } from '../definition.ts';
import { BLOB_FAMILY } from './blobs.ts';
import { UHUGEINT_FAMILY } from './uhugeint.ts';
import { UUID_FAMILY } from './uuids.ts';

export const BINARY_FAMILIES: readonly Family[] = [BLOB_FAMILY, UUID_FAMILY, UHUGEINT_FAMILY];
