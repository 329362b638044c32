import type { Family } from '../definition.ts';

export const NESTED_FAMILIES: readonly Family[] = [];
