import type { Family } from '../definition.ts';

export const BINARY_FAMILIES: readonly Family[] = [];
