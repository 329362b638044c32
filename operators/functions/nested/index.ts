/** Lists, structs and maps, computed on the packed form of `values/packed.ts`. */
import type { Family } from '../definition.ts';
import { ACCESS_FUNCTIONS } from './access.ts';
import { MAP_FUNCTIONS } from './maps.ts';
import { SERIES_FUNCTIONS } from './series.ts';
import { CREATE_SORT_KEY } from './sort-key.ts';
import { STRUCT_FUNCTIONS } from './structs.ts';

export const NESTED_FAMILIES: readonly Family[] = [
  { title: 'Lists', functions: [...ACCESS_FUNCTIONS, ...SERIES_FUNCTIONS, CREATE_SORT_KEY] },
  { title: 'Structs', functions: STRUCT_FUNCTIONS },
  { title: 'Maps', functions: MAP_FUNCTIONS },
];
