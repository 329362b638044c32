import type { Family } from '../definition.ts';

export const JSON_FAMILIES: readonly Family[] = [];
